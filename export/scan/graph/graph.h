/* A process's blocks, and the pointers between them. The heap is read once, from its low end to its
 * high one, and only those pointers are kept. */
#pragma once

#include "export/scan/graph/nodes.h"
#include "export/scan/graph/numbers.h"
#include "export/scan/graph/targets.h"

enum node_flag {
    NODE_MARKED, /* a root leads to it, or it is not to be accused for another reason */
    NODE_SET_ASIDE,
    NODE_TRACKED,
    NODE_HAS_EDGES,
    NODE_FLAGS,
};

enum { NODES_IN_GROUP = 32 };

/* An edge is the node that it leads to. The last of a list has this bit too. */
#define LAST_EDGE (1u << 31)

struct node_group {
    uint32_t flags[NODE_FLAGS]; /* a bit for each node */
    uint32_t tracked_before;
};

struct graph {
    struct memory *memory;
    struct window window;
    struct targets targets;
    range_list no_roots; /* the allocator's memory, and dead parts of stacks */
    tracked_list blocks; /* once the graph is whole, only those that are nodes */
    struct nodes nodes;
    VEC(struct node_group) groups;
    /* By node: its only edge, which may lead to 0, or else the place of its list. Until the graph
     * is whole: how many addresses it has, or, with LAST_EDGE, how far away its only one is. */
    VEC(uint32_t) links;
    VEC(uint32_t) edges; /* the lists; until then, packed addresses */

    /* While it is built. */
    size_t next_block, kept_blocks;
    uint64_t addresses, latest, end;
    struct numbers numbers;
    word_list among_numbers; /* places among the addresses */
};

/* ---- Building ---- */

/* Call once the memory has its pages. It takes the lists over. */
void graph_init(struct graph *graph, struct memory *memory, tracked_list blocks,
                mapping_list mappings);

/* Says that blocks may lie here. Call it for all such memory before the first block is added. */
void graph_expect_blocks(struct graph *graph, struct range range);

/* Reads a live block, with all the room that the program may use. Blocks come in the order of their
 * addresses, and start at multiples of 8. Reading ahead goes on up to `end`. Returns its node, or 0
 * if it overlaps the one before, as it can in a running process. */
uint32_t graph_add_block(struct graph *graph, uint64_t start, uint64_t bytes, uint64_t end);

/* The first tracked block at or after an address, of those that no added block has passed. */
const struct tracked *graph_next_tracked(const struct graph *graph, uint64_t address);

/* Makes the graph whole. */
void graph_finish(struct graph *graph);

/* ---- Once it is whole ---- */

static inline bool graph_has(const struct graph *graph, uint32_t node, enum node_flag flag)
{
    return graph->groups.items[node / NODES_IN_GROUP].flags[flag] >> node % NODES_IN_GROUP & 1;
}

static inline void graph_set(struct graph *graph, uint32_t node, enum node_flag flag)
{
    graph->groups.items[node / NODES_IN_GROUP].flags[flag] |= 1u << node % NODES_IN_GROUP;
}

static inline bool graph_is_reached(const struct graph *graph, uint32_t node)
{
    return graph_has(graph, node, NODE_MARKED) && !graph_has(graph, node, NODE_SET_ASIDE);
}

static inline struct range graph_range(const struct graph *graph, uint32_t node)
{
    return nodes_range(&graph->nodes, node);
}

/* NULL if it is not tracked. */
static inline struct tracked *graph_tracked(const struct graph *graph, uint32_t node)
{
    const struct node_group *group = &graph->groups.items[node / NODES_IN_GROUP];
    uint32_t earlier = group->flags[NODE_TRACKED] & ((1u << node % NODES_IN_GROUP) - 1);
    return graph_has(graph, node, NODE_TRACKED)
               ? &graph->blocks.items[group->tracked_before + __builtin_popcount(earlier)]
               : NULL;
}

static inline const uint32_t *graph_edges(const struct graph *graph, uint32_t node)
{
    const uint32_t *link = &graph->links.items[node];
    return *link & LAST_EDGE ? link : &graph->edges.items[*link];
}

/* For the parentheses of a `for`. `to` may be 0, which counts as marked. */
#define EACH_EDGE(to, graph, node)                              \
    uint32_t to, *edge_ = (uint32_t *)graph_edges(graph, node); \
    edge_ && (to = *edge_ & ~LAST_EDGE, true);                  \
    edge_ = *edge_ & LAST_EDGE ? NULL : edge_ + 1

/* The node that an address keeps alive, or 0. */
uint32_t graph_find(const struct graph *graph, uint64_t address, bool is_among_numbers);

/* The node that starts at an address, or 0. */
uint32_t graph_node_at(const struct graph *graph, uint64_t address);

/* The next node that is not marked, or 0. Start with 0. */
uint32_t graph_next_unmarked(const struct graph *graph, uint32_t node);

/* Before the marking: the node is never accused, and keeps nothing alive. */
static inline void graph_set_aside(struct graph *graph, uint32_t node)
{
    graph_set(graph, node, NODE_MARKED);
    graph_set(graph, node, NODE_SET_ASIDE);
    graph->links.items[node] = LAST_EDGE;
}

void graph_free(struct graph *graph);
