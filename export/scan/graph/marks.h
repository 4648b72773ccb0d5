/* Follows pointers from the roots, breadth first, so that each block's path is a shortest one. */
#pragma once

#include "export/recording/scans.h"
#include "export/scan/graph/graph.h"

struct root {
    uint64_t address; /* of a variable */
    enum root_kind kind;
};

/* Start it zeroed but for `graph`. */
struct marks {
    struct graph *graph;
    VEC(struct root) roots; /* a tracked block has the place of its own, plus one */
    VEC(struct marked {
        uint32_t node;
        int32_t via; /* the last tracked block on its path, plus one; or else minus its root */
    })
    queue;
    /* If threads may be stopped inside the allocator: how far before a block their stacks may
     * point. They track a block only outside it. */
    uint64_t header_bytes;
    uint64_t lone_steps; /* far ones, with nothing else to follow meanwhile */
    uint32_t *next_posts;
    bool keeps_log;
    VEC(uint32_t) log; /* the nodes that were marked meanwhile */
};

/* Marks a node, unless that is done or it is 0. What it leads to waits for marks_follow. */
void marks_add(struct marks *marks, uint32_t node, struct root root);
void marks_follow(struct marks *marks);

/* Marks what the words of a range point to. */
void marks_add_range(struct marks *marks, struct range range, enum root_kind kind);

/* For a word that is not in memory. */
void marks_add_word(struct marks *marks, uint64_t word, enum root_kind kind);

void marks_free(struct marks *marks);
