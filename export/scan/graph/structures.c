#include "export/scan/graph/structures.h"

typedef VEC(uint32_t) node_list;

/* An earlier structure becomes a part of this one if its head is pointed to. */
static void collect(const struct graph *graph, uint32_t *heads, uint32_t head, node_list *stack)
{
    heads[head] = head;
    VEC_PUSH(stack, head);
    while (stack->count) {
        for (EACH_EDGE(to, graph, stack->items[--stack->count])) {
            if (graph_has(graph, to, NODE_MARKED))
                continue;
            if (!heads[to])
                VEC_PUSH(stack, to);
            if (!heads[to] || heads[to] == to)
                heads[to] = head;
        }
    }
}

static uint32_t last_head(uint32_t *heads, uint32_t node)
{
    for (uint32_t next; (next = heads[node]) != node; node = next)
        heads[node] = heads[next];
    return node;
}

struct structures structures_find(const struct graph *graph)
{
    struct structures structures = {0};
    if (!graph_next_unmarked(graph, 0))
        return structures;
    COLUMN_RESIZE(&structures.heads, graph->nodes.count + 1ull);
    uint32_t *heads = structures.heads.items;
    node_list stack = {0};
    for (int only_tracked = 1; only_tracked >= 0; only_tracked--)
        for (uint32_t node = 0; (node = graph_next_unmarked(graph, node));)
            if (!heads[node] && (!only_tracked || graph_has(graph, node, NODE_TRACKED)))
                collect(graph, heads, node, &stack);
    for (uint32_t node = 0; (node = graph_next_unmarked(graph, node));)
        heads[node] = last_head(heads, node);
    VEC_FREE(&stack);
    return structures;
}

void structures_free(struct structures *structures)
{
    COLUMN_FREE(&structures->heads);
}
