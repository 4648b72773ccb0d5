#include "export/scan/graph/marks.h"
#include "export/scan/graph/shortcuts.h"

enum { NODES_BETWEEN_CLOCKS = 1 << 16, AHEAD = 16 };

/* A block's holder is of another row, so that a list's own links are left out of its path. */
static int32_t note_path(struct graph *graph, struct tracked *tracked, int32_t via)
{
    const struct tracked *parent = via > 0 ? &graph->blocks.items[via - 1] : NULL;
    tracked->root = parent ? parent->root : (uint32_t)-via;
    tracked->holder = !parent                                   ? 0
                      : parent->block.row == tracked->block.row ? parent->holder
                                                                : (uint32_t)via;
    return (int32_t)(tracked - graph->blocks.items + 1);
}

static inline __attribute__((always_inline)) void mark(struct marks *marks, uint32_t node,
                                                       int32_t via)
{
    struct graph *graph = marks->graph;
    graph_set(graph, node, NODE_MARKED);
    if (marks->keeps_log)
        VEC_PUSH(&marks->log, node);
    struct tracked *tracked = graph_tracked(graph, node);
    via = tracked ? note_path(graph, tracked, via) : via;
    if (graph_has(graph, node, NODE_HAS_EDGES))
        COLUMN_PUSH(&marks->queue, (struct marked){node, via});
}

void marks_add(struct marks *marks, uint32_t node, struct root root)
{
    if (graph_has(marks->graph, node, NODE_MARKED))
        return;
    if (root.kind == ROOT_VARIABLE || !marks->roots.count ||
        VEC_LAST(&marks->roots)->kind != root.kind)
        VEC_PUSH(&marks->roots, root);
    mark(marks, node, -(int32_t)marks->roots.count);
}

/* Three steps ahead of a node: its link, its list, and the marks of what is on that. */
static inline void fetch_ahead(const struct graph *graph, const struct marked *queue)
{
    __builtin_prefetch(&graph->links.items[queue[3 * AHEAD].node]);
    __builtin_prefetch(graph_edges(graph, queue[2 * AHEAD].node));
    for (EACH_EDGE(to, graph, queue[AHEAD].node))
        __builtin_prefetch(&graph->groups.items[to / NODES_IN_GROUP]);
}

/* For a step with nothing else in the queue to overlap with. */
static void take_shortcuts(struct marks *marks, struct marked from)
{
    enum {
        NEAR_NODES = 1 << 10,
        NODES_PER_STEP = 64
    }; /* finding them pays once the steps are that many */
    struct graph *graph = marks->graph;
    uint32_t to = *graph_edges(graph, from.node) & ~LAST_EDGE;
    if (to - from.node + NEAR_NODES < 2 * NEAR_NODES)
        return;
    if (++marks->lone_steps == graph->nodes.count / NODES_PER_STEP + NEAR_NODES)
        marks->next_posts = shortcuts_find(graph);
    for (uint32_t post = from.node;
         marks->next_posts && post % NODES_PER_POST == 0 &&
         !graph_has(graph, post = marks->next_posts[post / NODES_PER_POST], NODE_MARKED);)
        mark(marks, post, from.via);
}

void marks_follow(struct marks *marks)
{
    struct graph *graph = marks->graph;
    __typeof__(marks->queue) *queue = &marks->queue;
    for (size_t done = 0; done < queue->count; done++) {
        if (done && done % NODES_BETWEEN_CLOCKS == 0) {
            if (memory_is_late(graph->memory))
                break;
            if (queue->count - done <= 4 * done) {
                queue->count -= done;
                memmove(queue->items, queue->items + done, queue->count * sizeof *queue->items);
                done = 0;
            }
        }
        struct marked from = queue->items[done];
        if (done + 3 * (size_t)AHEAD < queue->count)
            fetch_ahead(graph, &queue->items[done]);
        else
            take_shortcuts(marks, from);
        for (EACH_EDGE(to, graph, from.node))
            if (!graph_has(graph, to, NODE_MARKED))
                mark(marks, to, from.via);
    }
    queue->count = 0;
}

void marks_add_range(struct marks *marks, struct range range, enum root_kind kind)
{
    struct graph *graph = marks->graph;
    const uint64_t *words;
    for (size_t count; (count = window_next_words(&graph->window, &range, range.end, &words));)
        for (size_t i = 0; i < count; i++) {
            i = targets_skip_far(&graph->targets, words, i, count);
            if ((i = targets_next(&graph->targets, words, i, count)) == count)
                break;
            uint64_t address = targets_address(words[i]);
            uint64_t from = range.start - (count - i) * sizeof *words;
            if (!targets_may_be_block(&graph->targets, address, from))
                continue;
            /* A frame may hold nothing but a cursor, beside any number of numbers. */
            bool is_among_numbers =
                kind == ROOT_STACK
                    ? numbers_may_cover_pointer(words[i])
                    : numbers_may_be(words[i]) && numbers_surround(&graph->numbers, &graph->window,
                                                                   from, (struct range){0});
            marks_add(marks, graph_find(graph, address, is_among_numbers),
                      (struct root){from, kind});
            uint32_t next = kind == ROOT_STACK && marks->header_bytes
                                ? graph_node_at(graph, address + marks->header_bytes)
                                : 0;
            if (!graph_has(graph, next, NODE_TRACKED))
                marks_add(marks, next, (struct root){from, kind});
        }
}

void marks_add_word(struct marks *marks, uint64_t word, enum root_kind kind)
{
    struct graph *graph = marks->graph;
    uint64_t address = targets_address(word);
    if (range_has(graph->targets.span, address) &&
        targets_may_be_block(&graph->targets, address, UINT64_MAX))
        marks_add(marks, graph_find(graph, address, false), (struct root){0, kind});
}

void marks_free(struct marks *marks)
{
    VEC_FREE(&marks->roots);
    COLUMN_FREE(&marks->queue);
    VEC_FREE(&marks->log);
    free(marks->next_posts);
}
