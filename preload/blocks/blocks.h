/* The private table of tracked heap blocks, behind a filter that makes other frees cheap. */
#pragma once

#include "preload/blocks/shadow.h"

enum { MAX_BLOCK_SAMPLES = 3, FILTER_GRANULE_BITS = 5 };

/* The filter's first count is always set, so NULL must fall on another. */
static ALWAYS_INLINE uintptr_t blocks_granule(uintptr_t address)
{
    return (address - 1) >> FILTER_GRANULE_BITS;
}

/* False only if the block is certainly not tracked. */
static ALWAYS_INLINE bool blocks_may_have(const void *address)
{
    uintptr_t index = blocks_granule((uintptr_t)address) &
                      atomic_load_explicit(&tracer.filter_mask, memory_order_acquire);
    uintptr_t offset = atomic_load_explicit(&tracer.filter_offset, memory_order_acquire);
    return *(const uint8_t *)((uintptr_t)&tracer.first_count + offset + index);
}

bool blocks_add_slowly(uintptr_t address, struct block block, struct block *replaced);
bool blocks_remove_slowly(uintptr_t address, struct block *block);

/* Starts to fetch what adding or removing this address will need. */
static ALWAYS_INLINE void blocks_prefetch(uintptr_t address)
{
    shadow_word *word = shadow_find(address);
    if (word)
        __builtin_prefetch((const void *)word, 1);
}

/* Returns false if there is no memory for it. If the address was still in the table, because its
 * free was missed, `replaced` gets the old block; else its row is 0. */
static ALWAYS_INLINE bool blocks_add(uintptr_t address, struct block block, struct block *replaced)
{
    shadow_word *word = block.bytes <= SHADOW_MAX_BYTES ? shadow_find(address) : NULL;
    replaced->row = 0;
    return (word && shadow_claim(word, shadow_pack(address, block.bytes, block.row))) ||
           blocks_add_slowly(address, block, replaced);
}

static ALWAYS_INLINE bool blocks_remove_from_shadow(uintptr_t address, struct block *block)
{
    shadow_word *word = shadow_find(address);
    uint64_t value = word ? LOAD(word) : 0;
    if (!shadow_holds(value, address))
        return false;
    STORE(word, 0);
    if (UNLIKELY(value & SHADOW_FLAG))
        tracer.flagged_frees++;
    *block = block_of_shadow_word(value);
    return true;
}

static ALWAYS_INLINE bool blocks_remove(uintptr_t address, struct block *block)
{
    return blocks_remove_from_shadow(address, block) || blocks_remove_slowly(address, block);
}

/* Makes the end of a block count in `tracer.flagged_frees`. Returns false if it is not tracked. */
bool blocks_flag(uintptr_t address);

/* The same, also for a block that the sampler has passed over. */
void blocks_flag_any(uintptr_t address);

/* For a free that could not be looked up: it may have been a flagged block's. */
static inline void blocks_note_unseen_free(void)
{
    if (LOAD(&tracer.shadow))
        tracer.flagged_frees++;
}

/* Lets the free of this address past the filter from now on. */
void blocks_watch(uintptr_t address);

/* Between two attaches: forgets every block and every watched address. */
void blocks_forget_all(void);
