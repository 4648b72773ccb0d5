/* The chunks in glibc's fast bins and in its threads' caches. They are free, but their headers say
 * that they are in use: only malloc's lists tell. */
#pragma once

#include "export/scan/allocators/allocator.h"
#include "export/scan/allocators/glibc_arenas.h"
#include "symbolize/base/index.h"

enum { MOST_CACHE_BINS = 76 };

/* Start it zeroed but for `heap`. */
struct free_lists {
    struct heap *heap;
    VEC(struct thread_cache {
        uint32_t node, bins;
        uint64_t entries[MOST_CACHE_BINS];
        uint16_t counts[MOST_CACHE_BINS];
    })
    caches;
    bool has_plain_links, has_mixed_links; /* whichever was seen */
    bool are_changing;
    struct map keys;     /* what a cached chunk has in its second word */
    uint64_t steps;      /* along fast bins */
    VEC(uint32_t) nexts; /* by node, once a list has proved long */
};

/* A thread's cache has a count for each bin, and then the first entry of each. */
struct cache_layout {
    uint32_t bins, count_bytes;
};

/* Of the cache that a chunk of this size may hold; no bins if it holds none. malloc gives out a
 * whole chunk where too little of it would be left. */
static inline struct cache_layout free_lists_cache_layout(uint64_t chunk_bytes)
{
    switch (chunk_bytes) {
    case 0x250: /* until glibc 2.29 */
    case 0x260:
        return (struct cache_layout){64, 1};
    case 0x290: /* until 2.41 */
    case 0x2a0:
        return (struct cache_layout){64, 2};
    case 0x300:
    case 0x310:
        return (struct cache_layout){MOST_CACHE_BINS, 2};
    default:
        return (struct cache_layout){0};
    }
}

/* For an untracked block of such a size that has just been added. */
void free_lists_note_block(struct free_lists *lists, uint32_t node);

/* Once the graph is whole: sets aside all that is on a list, and counts it as free. */
void free_lists_follow(struct free_lists *lists, const struct arenas *arenas);

/* Whether a block that was on no list looks as if it had been a moment before or after. */
bool free_lists_may_hold(struct free_lists *lists, struct range block);

void free_lists_free(struct free_lists *lists);
