#include "export/scan/suspects.h"

#include "export/scan/graph/structures.h"

/* A blocked thread keeps pointers only in the registers that a call preserves. */
enum { REGISTERS = 32, PRESERVED_REGISTERS = 8, FINGERPRINT_BYTES = 1024 };

void suspects_judge_threads(struct suspects *suspects, thread_list *threads,
                            const struct recording_file *file,
                            const struct recorded_process *process)
{
    struct map in_hook = {0}, is_unseen = {0}, has_slot = {0}, seen = {0};
    const struct slot *slot;
    for (ref where = process->slots;
         (slot = recording_record(file, where, sizeof *slot)) && !(*map_slot(&seen, where))++;
         where = slot->next) {
        uint32_t *latest = map_slot(&suspects->latest_calls, where),
                 call = slot->pending->event.start;
        if (slot->pending_count || slot->tid <= 0 || (suspects->passes && *latest != call))
            *map_slot(&suspects->has_spilled, where) = true;
        *latest = call;
        *map_slot(&has_slot, slot->tid) = true;
        *map_slot(&in_hook, slot->tid) |= slot->pending_count;
        *map_slot(&is_unseen, slot->tid) |= !map_get(&suspects->has_spilled, where);
    }
    suspects->unseen_registers = suspects->strangers_registers = 0;
    VEC_EACH (thread, threads) {
        if (!map_get(&in_hook, thread->tid))
            thread->stack_pointer = 0;
        unsigned registers = thread->is_blocked ? PRESERVED_REGISTERS : REGISTERS;
        if (map_get(&is_unseen, thread->tid))
            suspects->unseen_registers += registers;
        if (file->header->attachment &&
            (map_get(&is_unseen, thread->tid) || !map_get(&has_slot, thread->tid)))
            suspects->strangers_registers += registers;
    }
    map_free(&has_slot);
    map_free(&in_hook);
    map_free(&is_unseen);
    map_free(&seen);
}

static struct suspect_block describe(struct graph *graph, uint32_t node)
{
    struct range range = graph_range(graph, node);
    const struct tracked *tracked = graph_tracked(graph, node);
    uint64_t hash = hash_mix(range.end, tracked ? tracked->block.row : 0);
    range = range_within(range, (struct range){0, range.start + FINGERPRINT_BYTES});
    for (uint64_t at = range.start; at < range.end; at += sizeof at)
        hash = hash_mix(hash, window_word(&graph->window, at, range.end));
    return (struct suspect_block){range.start, hash};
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
    struct structures structures = structures_find(graph);
    for (uint32_t node = 0; (node = graph_next_unmarked(graph, node));)
        if (structures.heads.items[node] == node)
            VEC_PUSH(&accused, describe(graph, node));
    structures_free(&structures);
    VEC_EACH (stream, &pass->streams)
        if (stream->is_dropped)
            VEC_PUSH(&accused, describe(graph, graph_find(graph, stream->address, false)));
    VEC_EACH (mapping, &graph->targets.mappings)
        if (!mapping->is_kept)
            VEC_PUSH(&accused, (struct suspect_block){mapping->range.start, mapping->row});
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
 * registers all the while. Row 0 stands for the blocks that are not tracked. */
static bool may_be_in_registers(const struct suspects *suspects, const struct recording_file *file,
                                ref where, uint32_t structures)
{
    if (!where)
        return structures <= suspects->unseen_registers;
    const struct row *row = recording_record(file, where, sizeof *row);
    return row && row->sharing == ROW_OF_THREAD && !map_get(&suspects->has_spilled, row->owner) &&
           structures <= REGISTERS;
}

static ref row_of(const struct graph *graph, uint32_t node)
{
    const struct tracked *tracked = graph_tracked(graph, node);
    return tracked ? tracked->block.row : 0;
}

struct weighed_head {
    uint32_t node;
    uint64_t bytes;
};

static int heaviest_first(const void *left, const void *right)
{
    return COMPARE(((const struct weighed_head *)right)->bytes,
                   ((const struct weighed_head *)left)->bytes);
}

/* In an attach, any untracked head may be one that a thread has kept in a register since before.
 * Leaving out as many of the heaviest can only make the loss too small. */
static void acquit_heaviest(const struct suspects *suspects, struct pass *pass,
                            const struct structures *structures)
{
    uint64_t count = suspects->strangers_registers;
    struct graph *graph = &pass->graph;
    VEC(struct weighed_head) heads = {0};
    struct map places = {0};
    for (uint32_t node = 0; count && (node = graph_next_unmarked(graph, node));) {
        uint32_t head = structures->heads.items[node];
        if (!row_of(graph, head) && find(suspects, graph_range(graph, head).start))
            VEC_AT_KEY(&heads, &places, head, (struct weighed_head){head, 0})->bytes +=
                nodes_bytes(&graph->nodes, node);
    }
    VEC_SORT(&heads, heaviest_first);
    for (size_t i = 0; i < heads.count && i < count; i++) {
        marks_add(&pass->marks, heads.items[i].node, (struct root){0, ROOT_STACK});
        pass->doubtful_bytes += heads.items[i].bytes;
    }
    VEC_FREE(&heads);
    map_free(&places);
}

void suspects_acquit_others(const struct suspects *suspects, struct pass *pass,
                            const struct recording_file *file)
{
    struct graph *graph = &pass->graph;
    struct map counts = {0};
    VEC(uint32_t) heads = {0};
    struct structures structures = structures_find(graph);
    for (uint32_t node = 0; (node = graph_next_unmarked(graph, node));) {
        if (structures.heads.items[node] != node)
            continue;
        if (find(suspects, graph_range(graph, node).start)) {
            ++*map_slot(&counts, row_of(graph, node));
            VEC_PUSH(&heads, node);
        } else {
            marks_add(&pass->marks, node, (struct root){0, ROOT_STACK});
        }
    }
    acquit_heaviest(suspects, pass, &structures);
    structures_free(&structures);
    VEC_EACH (head, &heads) {
        ref row = row_of(graph, *head);
        if (may_be_in_registers(suspects, file, row, map_get(&counts, row)))
            marks_add(&pass->marks, *head, (struct root){0, ROOT_STACK});
    }
    marks_follow(&pass->marks);
    VEC_EACH (stream, &pass->streams)
        if (stream->is_dropped)
            stream->is_dropped =
                find(suspects, graph_range(graph, graph_find(graph, stream->address, false)).start);
    VEC_EACH (mapping, &graph->targets.mappings)
        mapping->is_kept |= !find(suspects, mapping->range.start);
    VEC_FREE(&heads);
    map_free(&counts);
}

void suspects_free(struct suspects *suspects)
{
    VEC_FREE(&suspects->list);
    map_free(&suspects->latest_calls);
    map_free(&suspects->has_spilled);
}
