/* Which words are worth a closer look. Most of a heap's words are no pointers, and this tells so at
 * the cost of one load. It also notes which of the program's mappings anything points to. */
#pragma once

#include "export/scan/memory/tables.h"

enum {
    TARGET_GRAIN_BITS = 20,
    TARGET_PLACES = 1 << 18,
    TARGET_HAS_BLOCKS = 0x80, /* the other bits count the mappings that nothing points to yet */
};

/* A zeroed one is empty. */
struct targets {
    struct range span;
    uint8_t *places;       /* by an address's grain; far grains share one */
    mapping_list mappings; /* by address */
    bool *is_kept;         /* for each of those */
};

/* The address in a word, whose top bits may be a tag. */
static inline uint64_t targets_address(uint64_t word)
{
    return word & ((1ull << BLOCK_ADDRESS_BITS) - 1);
}

/* The place of the next word, from `at` on, whose address is in the span; or `count`. */
static inline size_t targets_next(const struct targets *targets, const uint64_t *words, size_t at,
                                  size_t count)
{
    const struct range span = targets->span;
#pragma GCC unroll 8
    for (; at < count; at++)
        if (range_has(span, targets_address(words[at])))
            break;
    return at;
}

/* Takes the list over. */
void targets_init(struct targets *targets, mapping_list mappings);

/* Blocks may lie here. */
void targets_add_blocks(struct targets *targets, struct range range);

/* The mapping is not lost. */
void targets_keep(struct targets *targets, const struct mapping *mapping);

/* What a mapping holds does not count as pointing to that mapping. */
void targets_note_pointer(struct targets *targets, uint64_t address, uint64_t from);

/* For an address in the span, which was found at `from`. */
static inline bool targets_may_be_block(struct targets *targets, uint64_t address, uint64_t from)
{
    uint8_t place = targets->places[(address >> TARGET_GRAIN_BITS) % TARGET_PLACES];
    if (__builtin_expect(place % TARGET_HAS_BLOCKS, 0))
        targets_note_pointer(targets, address, from);
    return place & TARGET_HAS_BLOCKS;
}

static inline bool targets_is_lost(const struct targets *targets, const struct mapping *mapping)
{
    return !targets->is_kept[mapping - targets->mappings.items];
}

void targets_free(struct targets *targets);
