#include "export/scan/graph/graph.h"

#include "symbolize/base/memory.h"

enum {
    ADDRESS_BYTES = BLOCK_ADDRESS_BITS / 8,
    ARRAY_COOKIE_BYTES = 8,
    NEAR_WORDS = LAST_EDGE / 2,
    BATCHES_BETWEEN_CLOCKS = 1 << 10,
};

void graph_init(struct graph *graph, struct memory *memory, tracked_list blocks,
                mapping_list mappings)
{
    *graph = (struct graph){.memory = memory, .window.memory = memory, .blocks = blocks};
    targets_init(&graph->targets, memory, mappings);
    COLUMN_PUSH(&graph->links, LAST_EDGE);
    COLUMN_PUSH(&graph->groups, (struct node_group){.flags[NODE_MARKED] = 1});
}

void graph_expect_blocks(struct graph *graph, struct range range)
{
    targets_add_blocks(&graph->targets, range);
}

static int at_or_after(const void *address, const void *item)
{
    const struct tracked *block = item;
    uint64_t at = *(const uint64_t *)address;
    return (block->address < at) - (block[-1].address >= at);
}

const struct tracked *graph_next_tracked(const struct graph *graph, uint64_t address)
{
    size_t left = graph->blocks.count - graph->next_block;
    const struct tracked *first = left ? &graph->blocks.items[graph->next_block] : NULL;
    return !first || first->address >= address
               ? first
               : bsearch(&address, first + 1, left - 1, sizeof *first, at_or_after);
}

/* One that the table has elsewhere, or that does not fit, has been freed since. */
static void match_tracked(struct graph *graph, uint32_t node, struct range range)
{
    for (const struct tracked *next;
         graph->next_block < graph->blocks.count &&
         (next = &graph->blocks.items[graph->next_block])->address <= range.start;
         graph->next_block++)
        if (next->address == range.start && next->block.bytes <= range.end - range.start &&
            !graph_has(graph, node, NODE_TRACKED)) {
            graph->blocks.items[graph->kept_blocks++] = *next;
            graph_set(graph, node, NODE_TRACKED);
        }
}

static inline void keep_address(struct graph *graph, uint64_t word, uint64_t from,
                                struct range block)
{
    uint64_t address = targets_address(word);
    if (!targets_may_be_block(&graph->targets, address, from) || range_has(block, address))
        return;
    if (numbers_may_be(word) && numbers_surround(&graph->numbers, &graph->window, from, block))
        VEC_PUSH(&graph->among_numbers, graph->addresses);
    graph->latest = address;
    uint64_t at = graph->addresses++ * ADDRESS_BYTES;
    COLUMN_RESERVE(&graph->edges, (at + 2 * sizeof address) / sizeof *graph->edges.items);
    memcpy((char *)graph->edges.items + at, &address, sizeof address);
}

/* A block's only address needs no room of its own, if it is a near and aligned one. */
static inline uint32_t pack_link(struct graph *graph, uint64_t start, uint64_t count)
{
    uint64_t last = graph->addresses - 1,
             words = (graph->latest - start) / sizeof start + NEAR_WORDS;
    if (count != 1 || graph->latest % sizeof start ||
        (words &= UINT64_MAX / sizeof start) >= LAST_EDGE ||
        (graph->among_numbers.count && *VEC_LAST(&graph->among_numbers) == last))
        return count;
    graph->addresses = last;
    return words | LAST_EDGE;
}

uint32_t graph_add_block(struct graph *graph, uint64_t start, uint64_t bytes, uint64_t end)
{
    const struct range range = {start, start + bytes};
    if (start < graph->end || range.end <= start)
        return 0;
    graph->end = range.end;
    uint32_t node = nodes_add(&graph->nodes, range);
    if (node % NODES_IN_GROUP == 0)
        COLUMN_PUSH(&graph->groups, (struct node_group){.tracked_before = graph->kept_blocks});
    match_tracked(graph, node, range);
    uint64_t first = graph->addresses;
    const uint64_t *words;
    struct range left = range;
    for (size_t count; (count = window_next_words(&graph->window, &left, end, &words));)
        for (size_t i = 0; (i = targets_next(&graph->targets, words, i, count)) < count; i++)
            keep_address(graph, words[i], left.start - (count - i) * sizeof *words, range);
    COLUMN_PUSH(&graph->links, pack_link(graph, start, graph->addresses - first));
    if ((node | graph->addresses) >= LAST_EDGE)
        xmalloc_failed(bytes);
    return node;
}

/* Where the size that the program asked for is known, a pointer past it does not count. Only
 * `new T[0]` leaves one: just behind the count of the array's items. */
static inline bool keeps_alive(const struct graph *graph, uint32_t node, uint64_t address,
                               bool is_among_numbers)
{
    struct range range = graph_range(graph, node);
    uint64_t offset = address - range.start;
    if (!offset || !node)
        return node;
    if (is_among_numbers && !numbers_allow_offset(offset))
        return false;
    const struct tracked *tracked = graph_tracked(graph, node);
    uint64_t bytes = tracked ? tracked->block.bytes : range.end - range.start;
    return offset < bytes || (offset == bytes && bytes == ARRAY_COOKIE_BYTES &&
                              !memory_word(graph->memory, range.start));
}

uint32_t graph_find(const struct graph *graph, uint64_t address, bool is_among_numbers)
{
    uint32_t node = nodes_before(&graph->nodes, address);
    return keeps_alive(graph, node, address, is_among_numbers) ? node : 0;
}

uint32_t graph_node_at(const struct graph *graph, uint64_t address)
{
    uint32_t node = nodes_before(&graph->nodes, address);
    return graph_range(graph, node).start == address ? node : 0;
}

/* Turns the packed addresses into nodes, a batch at a time. */
struct resolver {
    uint64_t done;
    size_t numbers_done;
    uint32_t found[NODES_BATCH];
};

static void resolve_batch(const struct graph *graph, struct resolver *resolver)
{
    uint64_t addresses[NODES_BATCH], left = graph->addresses - resolver->done;
    size_t count = left < NODES_BATCH ? left : NODES_BATCH;
    const char *packed = (const char *)graph->edges.items + resolver->done * ADDRESS_BYTES;
    for (size_t i = 0; i < count; i++) {
        memcpy(&addresses[i], packed + i * ADDRESS_BYTES, sizeof *addresses);
        addresses[i] = targets_address(addresses[i]);
    }
    nodes_before_each(&graph->nodes, addresses, count, resolver->found);
    for (size_t i = 0; i < count; i++) {
        bool is_among_numbers =
            resolver->numbers_done < graph->among_numbers.count &&
            graph->among_numbers.items[resolver->numbers_done] == resolver->done + i;
        resolver->numbers_done += is_among_numbers;
        if (!keeps_alive(graph, resolver->found[i], addresses[i], is_among_numbers))
            resolver->found[i] = 0;
    }
    if (resolver->done / NODES_BATCH % BATCHES_BETWEEN_CLOCKS == 0)
        memory_is_late(graph->memory);
}

static void resolve_only_edges(struct graph *graph)
{
    uint32_t *links = graph->links.items, from[NODES_BATCH], found[NODES_BATCH];
    uint64_t addresses[NODES_BATCH];
    for (uint64_t node = 1, batch = 1; node <= graph->nodes.count; batch++) {
        size_t count = 0;
        for (; node <= graph->nodes.count && count < NODES_BATCH; node++) {
            from[count] = node;
            addresses[count] =
                graph_range(graph, node).start +
                ((links[node] & ~LAST_EDGE) - (uint64_t)NEAR_WORDS) * sizeof *addresses;
            count += links[node] >= LAST_EDGE;
        }
        nodes_before_each(&graph->nodes, addresses, count, found);
        for (size_t i = 0; i < count; i++) {
            bool is_edge = keeps_alive(graph, found[i], addresses[i], false);
            links[from[i]] = (is_edge ? found[i] : 0) | LAST_EDGE;
            if (is_edge)
                graph_set(graph, from[i], NODE_HAS_EDGES);
        }
        if (batch % BATCHES_BETWEEN_CLOCKS == 0 && memory_is_late(graph->memory))
            for (; node <= graph->nodes.count; node++)
                links[node] = 0;
    }
}

/* The lists take the place of the addresses. They are shorter, so they never overtake the batch. */
static void resolve_edges(struct graph *graph)
{
    struct resolver resolver = {0};
    uint32_t *edges = graph->edges.items, length = 0;
    for (uint32_t node = 1; node <= graph->nodes.count; node++) {
        if (graph->links.items[node] & LAST_EDGE)
            continue;
        uint32_t start = length, last = 0;
        for (uint32_t left = graph->links.items[node]; left && !graph->memory->is_late; left--) {
            if (resolver.done % NODES_BATCH == 0)
                resolve_batch(graph, &resolver);
            uint32_t to = resolver.found[resolver.done++ % NODES_BATCH];
            if (to && last && to != last)
                edges[length++] = last;
            last = to ? to : last;
        }
        graph->links.items[node] = length > start ? start : last | LAST_EDGE;
        if (length > start)
            edges[length++] = last | LAST_EDGE;
        if (last)
            graph_set(graph, node, NODE_HAS_EDGES);
    }
    COLUMN_RESIZE(&graph->edges, length);
}

void graph_finish(struct graph *graph)
{
    graph->blocks.count = graph->next_block = graph->kept_blocks;
    nodes_index(&graph->nodes);
    resolve_only_edges(graph);
    resolve_edges(graph);
    VEC_FREE(&graph->among_numbers);
}

uint32_t graph_next_unmarked(const struct graph *graph, uint32_t node)
{
    for (uint64_t at = node + 1ull; at <= graph->nodes.count;
         at = (at | (NODES_IN_GROUP - 1)) + 1) {
        uint32_t bits =
            ~graph->groups.items[at / NODES_IN_GROUP].flags[NODE_MARKED] >> at % NODES_IN_GROUP;
        if (bits)
            return at + __builtin_ctz(bits) <= graph->nodes.count ? at + __builtin_ctz(bits) : 0;
    }
    return 0;
}

void graph_free(struct graph *graph)
{
    window_free(&graph->window);
    targets_free(&graph->targets);
    VEC_FREE(&graph->no_roots);
    VEC_FREE(&graph->blocks);
    nodes_free(&graph->nodes);
    COLUMN_FREE(&graph->groups);
    COLUMN_FREE(&graph->links);
    COLUMN_FREE(&graph->edges);
}
