#include "export/scan/graph/numbers.h"

enum {
    LEAST_ADDRESS = 1 << 22, /* of any executable; smaller numbers stand beside pointers too */
    LEAST_MISSES = 100,
    MOST_LUCK = 4, /* times the hits that chance gives on average */
};

static uint64_t mapped_bytes(const struct memory *memory, struct range range)
{
    uint64_t bytes = 0;
    for (const struct region *region = memory_region_from(memory, range.start);
         region && region <= VEC_LAST(&memory->regions) && region->start < range.end; region++) {
        struct range part = range_within(range, (struct range){region->start, region->end});
        bytes += part.end - part.start;
    }
    return bytes;
}

static struct range find_spread(const struct window *window, struct range words)
{
    struct range spread = {UINT64_MAX, 0};
    uint64_t hits = 0, misses = 0;
    for (uint64_t at = words.start; at < words.end; at += sizeof at) {
        uint64_t word = window->words[(at - window->range.start) / sizeof at];
        if (word < LEAST_ADDRESS || !numbers_may_be(word))
            continue;
        const struct region *region = memory_region_at(window->memory, word);
        hits += region && !region->module;
        misses += !region;
        if (!region)
            spread = (struct range){word < spread.start ? word : spread.start,
                                    word >= spread.end ? word + 1 : spread.end};
    }
    if (misses < LEAST_MISSES)
        return (struct range){0};
    /* Sorted numbers may end inside the heap. */
    uint64_t width = spread.end - spread.start;
    spread = (struct range){spread.start > width ? spread.start - width : 0, spread.end + width};
    uint64_t mapped = mapped_bytes(window->memory, spread);
    return hits * width <= MOST_LUCK * (misses * mapped + width) ? spread : (struct range){0};
}

bool numbers_surround(struct numbers *numbers, const struct window *window, uint64_t address,
                      struct range block)
{
    uint64_t page_bytes = 1ull << window->memory->page_bits, page = address & -page_bytes;
    uint64_t word = window->words[(address - window->range.start) / sizeof word];
    bool is_large = block.end - block.start > page_bytes;
    if (block.start && !is_large && word % sizeof word == 0)
        return false;
    if (!range_has(numbers->judged, address)) {
        numbers->judged =
            is_large ? range_within(block, window->range) : (struct range){page, page + page_bytes};
        numbers->spread = find_spread(window, numbers->judged);
    }
    return range_has(numbers->spread, word);
}
