/* What the scan must know of the process's allocator. The rest of the scan knows only blocks and
 * roots. */
#pragma once

#include "export/scan/graph.h"

/* How much the allocator holds. */
struct heap_usage {
    uint64_t free_bytes, rss_free_bytes, rss_live_bytes;
};

/* A process's heap, once its memory has been copied. */
struct heap {
    struct graph *graph; /* has the memory and the tracked blocks */
    const struct scan_guide *guide;
    bool misses_frees; /* a module may have freed blocks that still seem to be tracked */
    struct heap_usage usage;
};

struct allocator {
    /* Gives the graph a node for each live block, tracked or not, by address. It adds the memory
     * that blocks are made from to `no_roots`, and fills in `usage`. */
    void (*list_blocks)(struct heap *heap);

    /* Once the nodes are indexed: adds to `no_roots` the allocator's own records, where they point
     * at blocks without keeping them alive. */
    void (*list_own_memory)(struct heap *heap);
};
