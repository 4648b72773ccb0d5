#include "export/scan/graph/numbers.h"

enum {
    LEAST_ADDRESS = 1 << 22, /* of any executable; smaller numbers stand beside pointers too */
    LEAST_MISSES = 32,
    MISSES_PER_HIT = 3,
};

bool numbers_surround(struct numbers *numbers, const struct window *window, uint64_t address,
                      struct range block)
{
    if (range_has(numbers->judged, address))
        return numbers->are_numbers;
    uint64_t page_bytes = 1ull << window->memory->page_bits, page = address & -page_bytes;
    numbers->judged = block.end - block.start > page_bytes
                          ? range_within(block, window->range)
                          : (struct range){page, page + page_bytes};
    size_t hits = 0, misses = 0;
    for (uint64_t at = numbers->judged.start; at < numbers->judged.end; at += sizeof at) {
        uint64_t word = window->words[(at - window->range.start) / sizeof at];
        if (word < LEAST_ADDRESS || !numbers_may_be(word))
            continue;
        const struct region *region = memory_region_at(window->memory, word);
        misses += !region;
        hits += region && !region->module;
    }
    return numbers->are_numbers = misses >= LEAST_MISSES && misses > MISSES_PER_HIT * hits;
}
