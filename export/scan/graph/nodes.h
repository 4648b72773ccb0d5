/* A heap's live blocks, numbered from 1 in the order of their addresses, and the way from an
 * address to its block. A node takes a word, since a heap can have a hundred million. */
#pragma once

#include "export/scan/graph/column.h"
#include "export/scan/memory/ranges.h"

enum { NODE_SIZE_BITS = 16, NODE_IS_LARGE = (1 << NODE_SIZE_BITS) - 1, NODE_BUCKET_BITS = 12 };

/* A zeroed one is empty. */
struct nodes {
    VEC(uint64_t) words; /* a start, above a size. The first, and one past the last, are fences. */
    uint32_t count;
    range_list large; /* the nodes whose size does not fit */
    /* Runs of nodes that have no wide gap. For each bucket of addresses in one, and for its end,
     * `before` has how many nodes start before that. */
    VEC(struct node_run {
        uint64_t start, buckets;
        uint32_t *before;
    })
    runs;
};

/* It must start at or after the end of the one before. */
static inline uint32_t nodes_add(struct nodes *nodes, struct range range)
{
    uint64_t bytes = range.end - range.start;
    if (bytes >= NODE_IS_LARGE)
        VEC_PUSH(&nodes->large, range);
    COLUMN_RESERVE(&nodes->words, nodes->count + 3ull);
    nodes->words.items[++nodes->count] =
        range.start << NODE_SIZE_BITS | (bytes < NODE_IS_LARGE ? bytes : NODE_IS_LARGE);
    return nodes->count;
}

/* All that the program may use of a block. */
static inline struct range nodes_range(const struct nodes *nodes, uint32_t node)
{
    uint64_t word = nodes->words.items[node], start = word >> NODE_SIZE_BITS;
    return (word & NODE_IS_LARGE) == NODE_IS_LARGE
               ? *ranges_from(&nodes->large, start)
               : (struct range){start, start + (word & NODE_IS_LARGE)};
}

static inline uint64_t nodes_bytes(const struct nodes *nodes, uint32_t node)
{
    struct range range = nodes_range(nodes, node);
    return range.end - range.start;
}

/* Call once they are all there, and before the two below. */
void nodes_index(struct nodes *nodes);

/* The last node that starts at or before an address, or 0. */
uint32_t nodes_before(const struct nodes *nodes, uint64_t address);

enum { NODES_BATCH = 128 };

/* The same for up to a batch of addresses, whose waits for memory then overlap. */
void nodes_before_each(const struct nodes *nodes, const uint64_t *addresses, size_t count,
                       uint32_t *found);

void nodes_free(struct nodes *nodes);
