/* Which words are worth a closer look. Most of a heap's words are no pointers, and this tells so at
 * the cost of one load. It also notes who points to the program's mappings. */
#pragma once

#include "export/scan/memory/tables.h"

enum {
    TARGET_GRAIN_BITS = 20,
    TARGET_PLACES = 1 << 18,
    TARGET_HAS_BLOCKS = 0x80, /* the other bits count the mappings that have no witness yet */
};

struct target_mapping {
    struct range range;
    ref row;
    bool is_used_from_top; /* as a stack is, which may be known only by its end */
    bool is_kept;
    uint64_t witness; /* the address of the first word that pointed to it, or 0 */
};

/* A zeroed one is empty. */
struct targets {
    struct range span;
    uint8_t *places;                     /* by an address's grain; far grains share one */
    VEC(struct target_mapping) mappings; /* by address */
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
    for (; at + 4 <= count; at += 4) {
#pragma GCC unroll 4
        for (size_t i = at; i < at + 4; i++)
            if (range_has(span, targets_address(words[i])))
                return i;
    }
    while (at < count && !range_has(span, targets_address(words[at])))
        at++;
    return at;
}

static inline uint8_t targets_place(const struct targets *targets, uint64_t word)
{
    return targets->places[(word >> TARGET_GRAIN_BITS) % TARGET_PLACES];
}

/* Goes past words that are near no block, and no mapping without a witness. A collector's memory
 * is full of such addresses, and a branch for each would cost ten times as much. */
static inline size_t targets_skip_far(const struct targets *targets, const uint64_t *words,
                                      size_t at, size_t count)
{
    while (at + 4 <= count &&
           !(targets_place(targets, words[at]) | targets_place(targets, words[at + 1]) |
             targets_place(targets, words[at + 2]) | targets_place(targets, words[at + 3])))
        at += 4;
    return at;
}

/* Call once the memory has its pages. It frees the list. */
void targets_init(struct targets *targets, const struct memory *memory, mapping_list mappings);

/* Blocks may lie here. */
void targets_add_blocks(struct targets *targets, struct range range);

/* The mapping that an address lies in, or NULL. */
struct target_mapping *targets_mapping_at(const struct targets *targets, uint64_t address);

/* Notes a witness for the mappings that have none. A mapping is none for itself. */
void targets_note_pointer(struct targets *targets, uint64_t address, uint64_t from);

/* For an address in the span, which was found at `from`. That is not 0. */
static inline bool targets_may_be_block(struct targets *targets, uint64_t address, uint64_t from)
{
    uint8_t place = targets_place(targets, address);
    if (__builtin_expect(place % TARGET_HAS_BLOCKS, 0))
        targets_note_pointer(targets, address, from);
    return place & TARGET_HAS_BLOCKS;
}

/* The mapping may be given another witness. */
void targets_dismiss_witness(struct targets *targets, struct target_mapping *mapping);

void targets_free(struct targets *targets);
