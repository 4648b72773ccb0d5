/* What the scan must know of the process's allocator. The rest of the scan knows only blocks and
 * roots. */
#pragma once

#include "export/scan/graph/graph.h"

/* How much the allocator holds. */
struct heap_usage {
    uint64_t free_bytes, rss_free_bytes, rss_live_bytes;
    uint64_t unparsed_bytes; /* resident, but no blocks could be told apart in it */
};

struct heap {
    struct graph *graph; /* has the memory and the tracked blocks */
    const struct scan_guide *guide;
    bool is_running;  /* it may change while it is read */
    bool has_threads; /* one of them may have been stopped inside the allocator */
    struct heap_usage usage;
    /* Free memory, or else the new block of a realloc that has not yet returned. */
    range_list possible_blocks;
    void *state; /* the allocator's */
};

struct allocator {
    /* Builds the graph: graph_expect_blocks, graph_add_block for each live block, tracked or not,
     * and graph_finish. It adds its own memory and that of the blocks to `no_roots`, sets its own
     * blocks aside, and fills in `usage`. */
    void (*list_blocks)(struct heap *heap);

    /* These may be NULL. The first is asked about unmarked blocks that are not tracked: whether one
     * may be free after all, or on its way there. The second frees `state`. */
    bool (*may_be_free)(struct heap *heap, struct range block);
    void (*close)(struct heap *heap);

    /* While it works on a block, it points this far in front of it. */
    uint64_t header_bytes;
};
