/* Exact mode's home for small blocks: one word for each 32 bytes of the heap. It needs no lock and
 * no probing, and neighbours in the heap are neighbours here. What does not fit goes to
 * the table. */
#pragma once

#include "preload/base/latch.h"
#include "preload/process/tracer.h"

enum { SHADOW_MAX_BYTES = 4096 }; /* for larger blocks most of a shadow page would be wasted */

typedef _Atomic uint64_t shadow_word;

static ALWAYS_INLINE struct shadow_region *shadow_region_in(struct shadow_region *regions,
                                                            uintptr_t address)
{
    uintptr_t number = address >> SHADOW_REGION_BITS;
    return &regions[(number + number / SHADOW_REGIONS) % SHADOW_REGIONS];
}

/* Returns NULL if the address's region has no shadow. */
static ALWAYS_INLINE shadow_word *shadow_find(uintptr_t address)
{
    struct shadow_region *regions = LOAD(&tracer.shadow);
    if (!regions)
        return NULL;
    struct shadow_region *region = shadow_region_in(regions, address);
    if (UNLIKELY(atomic_load_explicit(&region->number, memory_order_acquire) !=
                 (address >> SHADOW_REGION_BITS) + 1))
        return NULL;
    return (shadow_word *)LOAD(&region->words) +
           (address % (1 << SHADOW_REGION_BITS) >> SHADOW_GRANULE_BITS);
}

shadow_word *shadow_create(uintptr_t address);

static ALWAYS_INLINE uint64_t shadow_pack(uintptr_t address, uint64_t bytes, ref row)
{
    return (uint64_t)row << 32 | bytes << SHADOW_GRANULE_BITS |
           address % (1 << SHADOW_GRANULE_BITS);
}

static ALWAYS_INLINE bool shadow_holds(uint64_t word, uintptr_t address)
{
    return word && (word ^ address) % (1 << SHADOW_GRANULE_BITS) == 0;
}

/* Fails if the word is taken. Tiny blocks of two threads can share a granule. */
static ALWAYS_INLINE bool shadow_claim(shadow_word *word, uint64_t value)
{
    uint64_t unused = 0;
    if (!single_threaded())
        return atomic_compare_exchange_strong(word, &unused, value);
    if (UNLIKELY(LOAD(word)))
        return false;
    STORE(word, value);
    return true;
}
