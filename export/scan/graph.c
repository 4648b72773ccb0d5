#include "export/scan/graph.h"

#include "export/proc/clock.h"
#include "symbolize/base/memory.h"

enum { NODES_BETWEEN_CLOCKS = 1 << 16 };

struct range graph_range(const struct graph *graph, const struct node *node)
{
    bool is_huge = node->usable_bytes == UINT32_MAX;
    return (struct range){node->start, node->start + (is_huge ? graph_block(graph, node)->bytes
                                                              : node->usable_bytes)};
}

/* A region's `first_node` has, for each page and for the end, how many nodes start before it. */
void graph_index(struct graph *graph)
{
    const struct node *nodes = graph->nodes.items;
    size_t count = graph->nodes.count, before = 0;
    unsigned page_bits = graph->memory->page_bits;
    if (count)
        graph->span = (struct range){nodes->start, graph_range(graph, &nodes[count - 1]).end + 1};
    VEC_EACH (region, &graph->memory->regions) {
        while (before < count && nodes[before].start < region->start)
            before++;
        if (!(before < count && nodes[before].start < region->end) &&
            !(before && graph_range(graph, &nodes[before - 1]).end > region->start))
            continue;
        uint64_t pages = (region->end - region->start) >> page_bits;
        region->first_node = xmalloc((pages + 1) * sizeof *region->first_node);
        for (uint64_t page = 0; page <= pages; page++) {
            while (before < count && nodes[before].start < region->start + (page << page_bits))
                before++;
            region->first_node[page] = before;
        }
    }
}

uint32_t graph_find(struct graph *graph, uint64_t word)
{
    uint64_t address = word & ((1ull << BLOCK_ADDRESS_BITS) - 1); /* the rest may be a tag */
    if (address - graph->span.start >= graph->span.end - graph->span.start)
        return 0;
    struct region *region = graph->latest;
    if (!region || address - region->start >= region->end - region->start)
        region = memory_region_at(graph->memory, address);
    if (!region || !region->first_node)
        return 0;
    graph->latest = region;
    unsigned bits = graph->memory->page_bits;
    const uint32_t *page = &region->first_node[(address - region->start) >> bits];
    /* Start where it would be among equal nodes: that misses the cache less than a binary search.
     */
    uint32_t number = page[0] + ((address & ((1u << bits) - 1)) * (page[1] - page[0]) >> bits);
    while (number < page[1] && graph_node(graph, number + 1)->start <= address)
        number++;
    while (number > page[0] && graph_node(graph, number)->start > address)
        number--;
    if (!number)
        return 0;
    const struct node *node = graph_node(graph, number);
    const struct block *block = graph_block(graph, node);
    uint64_t offset = address - node->start;
    return !offset || offset < (block ? block->bytes : node->usable_bytes) ? number : 0;
}

typedef void visit_function(struct graph *graph, uint32_t from, uint32_t to, uint64_t address);

/* Calls `visit` for each pointer to an unmarked node. A range may span several regions. */
static inline __attribute__((always_inline)) void
visit_pointers(struct graph *graph, struct range range, uint32_t from, visit_function *visit)
{
    const struct memory *memory = graph->memory;
    const struct region *region = memory_region_at(memory, range.start);
    for (; region && region < memory->regions.items + memory->regions.count &&
           region->start < range.end;
         region++) {
        struct range left = {range.start > region->start ? range.start : region->start, range.end};
        uint64_t *words;
        for (size_t count; (count = memory_next_words(memory, region, &left, &words));)
            for (size_t i = 0; i < count; i++) {
                uint32_t to = graph_find(graph, words[i]);
                if (to && !graph_node(graph, to)->root)
                    visit(graph, from, to, left.start - (count - i) * sizeof *words);
            }
    }
}

static void mark_child(struct graph *graph, uint32_t from, uint32_t to, uint64_t address)
{
    (void)address;
    const struct node *parent = graph_node(graph, from);
    struct node *child = graph_node(graph, to);
    const struct block *own = graph_block(graph, child);
    uint32_t holder = parent->tracked ? from : parent->holder;
    if (holder && own && graph_block(graph, graph_node(graph, holder))->row == own->row)
        holder = graph_node(graph, holder)->holder;
    child->root = parent->root;
    child->holder = holder;
    VEC_PUSH(&graph->queue, to);
}

static bool is_late(struct graph *graph)
{
    return graph->is_late |=
           graph->deadline_ns && clock_ns(CLOCK_THREAD_CPUTIME_ID) > graph->deadline_ns;
}

/* Breadth first, so that each path is a shortest one. The queue lets us fetch ahead. */
static void mark_queue(struct graph *graph)
{
    enum { AHEAD = 8 };
    for (size_t done = 0; done < graph->queue.count; done++) {
        if ((done + 1) % NODES_BETWEEN_CLOCKS == 0 && is_late(graph))
            break;
        if (done + AHEAD < graph->queue.count)
            __builtin_prefetch(memory_at(
                graph->memory, graph_node(graph, graph->queue.items[done + AHEAD])->start));
        uint32_t from = graph->queue.items[done];
        visit_pointers(graph, graph_range(graph, graph_node(graph, from)), from, mark_child);
    }
    graph->queue.count = 0;
}

static void add_root(struct graph *graph, uint32_t kind, uint32_t to, uint64_t address)
{
    VEC_PUSH(&graph->roots, (struct root){address, kind});
    graph_node(graph, to)->root = graph->roots.count;
    VEC_PUSH(&graph->queue, to);
}

void graph_mark_word(struct graph *graph, uint64_t word, enum root_kind kind)
{
    uint32_t to = graph_find(graph, word);
    if (to && !graph_node(graph, to)->root) {
        add_root(graph, kind, to, 0);
        mark_queue(graph);
    }
}

static int by_start(const void *left, const void *right)
{
    return COMPARE(((const struct range *)left)->start, ((const struct range *)right)->start);
}

static enum root_kind root_kind_of(const struct region *region)
{
    return region->kind == REGION_VARIABLES ? ROOT_VARIABLE
           : region->kind == REGION_STACK   ? ROOT_STACK
                                            : ROOT_MAPPING;
}

static void mark_regions(struct graph *graph, enum root_kind kind)
{
    const struct range *gap = graph->no_roots.items, *last = gap + graph->no_roots.count - 1;
    VEC_EACH (region, &graph->memory->regions)
        for (uint64_t at = region->start; root_kind_of(region) == kind && at < region->end;) {
            while (gap < last && gap->end <= at)
                gap++;
            if (at < gap->start)
                visit_pointers(
                    graph, (struct range){at, gap->start < region->end ? gap->start : region->end},
                    kind, add_root);
            at = gap->end;
        }
    mark_queue(graph);
}

/* Generated code has pointers inside its instructions, at any offset. */
static void mark_code(struct graph *graph, const struct region *region)
{
    struct range left = {region->start, region->end};
    uint64_t *words, word;
    for (size_t count; (count = memory_next_words(graph->memory, region, &left, &words));)
        for (size_t at = 0; at + sizeof word <= count * sizeof word; at++) {
            memcpy(&word, (const char *)words + at, sizeof word);
            if (word - graph->span.start < graph->span.end - graph->span.start)
                graph_mark_word(graph, word, ROOT_MAPPING);
        }
}

void graph_mark_memory(struct graph *graph)
{
    VEC_PUSH(&graph->no_roots, (struct range){UINT64_MAX, UINT64_MAX});
    VEC_SORT(&graph->no_roots, by_start);
    for (enum root_kind kind = ROOT_VARIABLE; kind <= ROOT_STACK && !graph->is_late; kind++)
        mark_regions(graph, kind);
    /* An executable stack or heap is no code. */
    VEC_EACH (region, &graph->memory->regions)
        if (region->is_executable && region->kind == REGION_OTHER && !region->first_node &&
            (region->is_anonymous || region->is_shared) && !is_late(graph))
            mark_code(graph, region);
}

static uint32_t structure_of(struct graph *graph, uint32_t number)
{
    struct node *node = graph_node(graph, number);
    for (uint32_t next; (next = node->holder) != number; node = graph_node(graph, number)) {
        node->holder = graph_node(graph, next)->holder;
        number = next;
    }
    return number;
}

/* The first of the queue is the node whose structure is being collected. An earlier structure
 * becomes a part of it if its holder is pointed to. */
static void join_structure(struct graph *graph, uint32_t from, uint32_t to, uint64_t address)
{
    (void)from, (void)address;
    struct node *node = graph_node(graph, to);
    if (!node->holder)
        VEC_PUSH(&graph->queue, to);
    if (!node->holder || node->holder == to)
        node->holder = graph->queue.items[0];
}

void graph_group_lost(struct graph *graph)
{
    for (uint32_t number = 1; number <= graph->nodes.count; number++) {
        struct node *node = graph_node(graph, number);
        if (node->root || node->holder || !node->tracked)
            continue;
        node->holder = number;
        VEC_PUSH(&graph->queue, number);
        for (size_t done = 0; done < graph->queue.count; done++)
            visit_pointers(graph, graph_range(graph, graph_node(graph, graph->queue.items[done])),
                           0, join_structure);
        graph->queue.count = 0;
    }
    for (uint32_t number = 1; number <= graph->nodes.count; number++) {
        struct node *node = graph_node(graph, number);
        if (!node->root && node->holder)
            node->holder = structure_of(graph, number);
    }
}

void graph_free(struct graph *graph)
{
    VEC_FREE(&graph->blocks);
    VEC_FREE(&graph->nodes);
    VEC_FREE(&graph->no_roots);
    VEC_FREE(&graph->roots);
    VEC_FREE(&graph->queue);
}
