#include "export/scan/suspects.h"

enum { REGISTERS = 32, FINGERPRINT_BYTES = 1024 };

void suspects_judge_threads(struct suspects *suspects, thread_list *threads,
                            const struct recording_file *file,
                            const struct recorded_process *process)
{
    struct map in_hook = {0}, seen = {0};
    const struct slot *slot;
    for (ref where = process->slots;
         (slot = recording_record(file, where, sizeof *slot)) && !(*map_slot(&seen, where))++;
         where = slot->next) {
        uint32_t *latest = map_slot(&suspects->latest_calls, where),
                 call = slot->pending->event.start;
        if (slot->pending_count || slot->tid <= 0 || (suspects->passes && *latest != call))
            *map_slot(&suspects->has_spilled, where) = true;
        *latest = call;
        *map_slot(&in_hook, slot->tid) |= slot->pending_count;
    }
    VEC_EACH (thread, threads)
        if (!map_get(&in_hook, thread->tid))
            thread->stack_pointer = 0;
    map_free(&in_hook);
    map_free(&seen);
}

static struct suspect_block describe(const struct graph *graph, const struct node *node)
{
    struct range range = graph_range(graph, node);
    const struct block *block = graph_block(graph, node);
    uint64_t hash = block ? hash_mix(block->bytes, block->row) : 0;
    for (uint64_t at = range.start; at < range.end && at - range.start < FINGERPRINT_BYTES;
         at += sizeof at)
        hash = hash_mix(hash, memory_word(graph->memory, at));
    return (struct suspect_block){node->start, hash};
}

static int by_address(const void *left, const void *right)
{
    return COMPARE(((const struct suspect_block *)left)->address,
                   ((const struct suspect_block *)right)->address);
}

static const struct suspect_block *find(const struct suspects *suspects, uint64_t address)
{
    struct suspect_block wanted = {.address = address};
    return suspects->list.count ? bsearch(&wanted, suspects->list.items, suspects->list.count,
                                          sizeof wanted, by_address)
                                : NULL;
}

bool suspects_narrow(struct suspects *suspects, struct pass *pass)
{
    struct graph *graph = &pass->graph;
    __typeof__(suspects->list) accused = {0};
    VEC_EACH (node, &graph->nodes)
        if (node->tracked && !node->root)
            VEC_PUSH(&accused, describe(graph, node));
    VEC_EACH (stream, &pass->streams)
        if (stream->is_dropped)
            VEC_PUSH(&accused,
                     describe(graph, graph_node(graph, graph_find(graph, stream->address))));
    VEC_SORT(&accused, by_address);
    const struct suspect_block *before;
    if (suspects->passes++)
        VEC_KEEP_IF(block, &accused,
                    (before = find(suspects, block->address)) &&
                        before->fingerprint == block->fingerprint);
    bool is_same = accused.count == suspects->list.count;
    VEC_FREE(&suspects->list);
    suspects->list = accused;
    return is_same;
}

/* A thread that has made no traced call during the scan may have had a few of its structures in its
 * registers all the while. */
static bool may_be_in_register(const struct suspects *suspects, const struct recording_file *file,
                               const struct map *counts, ref where)
{
    const struct row *row = recording_record(file, where, sizeof *row);
    return row && row->sharing == ROW_OF_THREAD && !map_get(&suspects->has_spilled, row->owner) &&
           map_get(counts, where) <= REGISTERS;
}

static void acquit_registers(const struct suspects *suspects, struct graph *graph,
                             const struct recording_file *file)
{
    struct map counts = {0};
    VEC(const struct node *) heads = {0};
    graph_group_lost(graph);
    VEC_EACH (node, &graph->nodes) {
        if (node->root)
            continue;
        if (node->holder && graph_node(graph, node->holder) == node) {
            ++*map_slot(&counts, graph_block(graph, node)->row);
            VEC_PUSH(&heads, node);
        }
        node->holder = 0;
    }
    VEC_EACH (head, &heads)
        if (may_be_in_register(suspects, file, &counts, graph_block(graph, *head)->row))
            graph_mark_word(graph, (*head)->start, ROOT_STACK);
    VEC_FREE(&heads);
    map_free(&counts);
}

void suspects_acquit_others(const struct suspects *suspects, struct pass *pass,
                            const struct recording_file *file)
{
    struct graph *graph = &pass->graph;
    VEC_EACH (node, &graph->nodes)
        if (node->tracked && !node->root && !find(suspects, node->start))
            graph_mark_word(graph, node->start, ROOT_STACK);
    acquit_registers(suspects, graph, file);
    VEC_EACH (stream, &pass->streams)
        if (stream->is_dropped)
            stream->is_dropped =
                find(suspects, graph_node(graph, graph_find(graph, stream->address))->start);
}

void suspects_free(struct suspects *suspects)
{
    VEC_FREE(&suspects->list);
    map_free(&suspects->latest_calls);
    map_free(&suspects->has_spilled);
}
