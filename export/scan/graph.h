/* A process's blocks, and which of them its roots lead to. */
#pragma once

#include "export/recording/scans.h"
#include "export/scan/tables.h"

/* Nodes, tracked blocks and roots are numbered from 1. */
struct node {
    uint64_t start;
    uint32_t usable_bytes; /* or UINT32_MAX, and then it is tracked */
    uint32_t tracked;
    uint32_t root;   /* that leads to it; 0 while none does */
    uint32_t holder; /* the nearest tracked node on the way from there, of another row */
};

struct root {
    uint64_t address;
    enum root_kind kind;
};

/* Start it zeroed but for `memory`. */
struct graph {
    struct memory *memory;
    tracked_list blocks;
    VEC(struct node) nodes;     /* by address */
    VEC(struct range) no_roots; /* the allocator's, and dead parts of stacks; in any order */
    VEC(struct root) roots;
    VEC(uint32_t) queue;
    struct range span;     /* of all the nodes */
    struct region *latest; /* in which a node was last found */
    uint64_t deadline_ns;  /* 0 for none */
    bool is_late;
};

static inline struct node *graph_node(const struct graph *graph, uint32_t number)
{
    return &graph->nodes.items[number - 1];
}

/* NULL if it is not tracked. */
static inline const struct block *graph_block(const struct graph *graph, const struct node *node)
{
    return node->tracked ? &graph->blocks.items[node->tracked - 1].block : NULL;
}

/* All that the program may use of a block. */
struct range graph_range(const struct graph *graph, const struct node *node);

/* Call once the nodes are all there. */
void graph_index(struct graph *graph);

/* The node that a word points into, or 0. */
uint32_t graph_find(struct graph *graph, uint64_t word);

/* Marks all that a word leads to. */
void graph_mark_word(struct graph *graph, uint64_t word, enum root_kind kind);

/* Marks from all memory that is not in `no_roots`: from variables first, so that a block's path
 * starts at one if any leads to it, and from stacks last. */
void graph_mark_memory(struct graph *graph);

/* Gives each unmarked node that a tracked and unmarked one leads to, itself included, its lost
 * structure: its `holder` becomes the tracked node that held the rest. */
void graph_group_lost(struct graph *graph);

void graph_free(struct graph *graph);
