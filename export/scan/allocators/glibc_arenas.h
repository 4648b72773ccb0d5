/* Finds the arenas of glibc's malloc, and the memory that they make blocks from. It goes by
 * malloc's own records, since the kernel splits and merges mappings for reasons of its own. */
#pragma once

#include "export/scan/memory/window.h"
#include "preload/format/private_tables.h"

enum { FAST_BINS = 10 };

/* A row of chunks. It ends with its arena's top, or with a fence. */
struct glibc_heap {
    struct range range; /* all of its memory */
    uint64_t first_chunk;
    uint64_t top; /* the free chunk that it ends with, or 0 */
    uint64_t end; /* of its chunks; what it has given back may follow */
};

struct arenas {
    VEC(struct glibc_heap) heaps; /* by address */
    range_list records;           /* the first arena of each libc, which is among its variables */
    VEC(struct fast_bin { uint64_t first_chunk, chunk_bytes; }) fast_bins; /* but the empty ones */
    uint64_t missing_bytes; /* that they took from the system, and that were not found */
    bool is_locked;         /* a thread is at work in one */
};

struct arenas arenas_find(struct memory *memory, const struct scan_guide *guide);
void arenas_free(struct arenas *arenas);
