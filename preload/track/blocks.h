/* The private table of tracked heap blocks, behind a filter that makes other frees cheap. */
#pragma once

#include "preload/process/tracer.h"

enum { BLOCK_EXACT = 0, MAX_BLOCK_SAMPLES = 3 };

struct block {
    uint64_t bytes;
    ref row;
    uint32_t samples; /* how many sampling points fell on it, or BLOCK_EXACT */
};

static ALWAYS_INLINE uint8_t *blocks_filter_at(uintptr_t address)
{
    uintptr_t index =
        address >> 4 & atomic_load_explicit(&tracer.filter_mask, memory_order_acquire);
    return (uint8_t *)((uintptr_t)&tracer.first_count + tracer.filter_offset + index);
}

/* False only if the block is certainly not tracked. */
static ALWAYS_INLINE bool blocks_may_have(const void *address)
{
    return *blocks_filter_at((uintptr_t)address);
}

/* Returns false if there is no memory for it. If the address was still in the table, because its
 * free was missed, `replaced` gets the old block; else its row is 0. */
bool blocks_add(uintptr_t address, struct block block, struct block *replaced);

bool blocks_remove(uintptr_t address, struct block *block);

/* Lets the free of this address past the filter from now on. */
void blocks_watch(uintptr_t address);
