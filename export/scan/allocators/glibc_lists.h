/* The chunks in glibc's fast bins and in its threads' caches. They are free, but their headers say
 * that they are in use: only malloc's lists tell. */
#pragma once

#include "export/scan/allocators/allocator.h"
#include "export/scan/allocators/glibc_arenas.h"
#include "symbolize/base/index.h"

/* Start it zeroed but for `heap`. */
struct free_lists {
    struct heap *heap;
    VEC(struct thread_cache {
        uint32_t node, bins;
        uint64_t entries[76];
        uint16_t counts[76];
    })
    caches;
    bool has_plain_links, has_mixed_links; /* whichever was seen */
    bool are_changing;
    struct map keys;     /* what a cached chunk has in its second word */
    VEC(uint32_t) nexts; /* by node, once a list has proved long */
};

/* The sizes of the chunks that hold a thread's cache: until glibc 2.29, until 2.41, and since. */
static inline bool free_lists_may_be_cache(uint64_t chunk_bytes)
{
    return chunk_bytes == 0x250 || chunk_bytes == 0x290 || chunk_bytes == 0x300;
}

/* For an untracked block of such a size that has just been added. */
void free_lists_note_block(struct free_lists *lists, uint32_t node);

/* Once the graph is whole: sets aside all that is on a list, and counts it as free. */
void free_lists_follow(struct free_lists *lists, const struct arenas *arenas);

/* Whether a block that was on no list looks as if it had been a moment before or after. */
bool free_lists_may_hold(struct free_lists *lists, struct range block);

void free_lists_free(struct free_lists *lists);
