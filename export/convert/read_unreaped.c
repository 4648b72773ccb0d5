/* The threads and children that ended, and that their process never reaped. */
#include "export/base/numbers.h"
#include "export/convert/base/reader.h"
#include "export/recording/processes.h"
#include "symbolize/base/memory.h"

static void add_endings(struct reader *reader, process_id process, ref stack, bool is_thread,
                        uint64_t endings)
{
    struct model_unreaped row = {process, reader_stack_or_marker(reader, process, stack), is_thread,
                                 .endings = least(endings, LARGEST_SANE)};
    TOTALS_ADD(reader->totals, unreaped, &row);
}

static void read_threads(struct reader *reader, process_id process)
{
    const struct recorded_process *record = reader->lives.items[process].record;
    if (!record || record->flags & (UNSEEN_MODULES | UNSEEN_SANDBOX)) /* joins may be missing */
        return;
    size_t earlier_rows = reader->totals->unreaped.count;
    READER_EACH_ROW (listed, reader, process, ROW_JOINABLE) {
        const struct joinable_row *row = listed->record;
        if (row->unreaped <= 0 || listed->head.stack <= REF_OTHER)
            continue;
        struct model_unreaped thread = {
            .process = process,
            .stack = reader_stack_or_marker(reader, process, listed->head.stack),
            .is_thread = true,
            .ended_ns = reader_time(reader, row->ended),
            .seen_ns = reader->model->processes.items[process].end_ns,
            .count = 1,
            .stack_bytes = least(row->stack_bytes, LARGEST_SANE)};
        TOTALS_ADD(reader->totals, unreaped, &thread);
    }
    if (reader->totals->unreaped.count == earlier_rows)
        return;
    READER_EACH_ROW (listed, reader, process, ROW_ENDED_THREADS)
        add_endings(reader, process, listed->head.stack, true,
                    ((const struct ended_threads_row *)listed->record)->count);
}

/* The last program that a process ran. */
static process_id last_image(const struct reader *reader, process_id id)
{
    while (reader->lives.items[id].successor)
        id = reader->lives.items[id].successor;
    return id;
}

/* All zeros unless it ended before its parent, and no wait call has reported that. */
static struct model_unreaped describe_child(struct reader *reader, ref where,
                                            const struct recorded_process *record)
{
    const struct model_process *processes = reader->model->processes.items;
    process_id parent = map_get(&reader->processes, record->parent);
    process_id child = last_image(reader, map_get(&reader->processes, where));
    uint64_t ended_ns = processes[child].end_ns;
    uint64_t parents_end_ns = processes[last_image(reader, parent)].end_ns;
    if (!child || !record->started_by || reader->lives.items[child].was_reaped ||
        processes[child].end == END_RUNNING || ended_ns >= parents_end_ns)
        return (struct model_unreaped){0};
    uint64_t seen = record->seen_as_zombie, seen_ns = seen ? reader_time(reader, seen) : 0;
    /* The watcher's looks grow rarer, but not by this much. */
    bool has_stayed = time_between(ended_ns, seen_ns) >= (parents_end_ns - ended_ns) / 2;
    return (struct model_unreaped){.process = parent,
                                   .ended_ns = ended_ns,
                                   .seen_ns = has_stayed ? parents_end_ns : ended_ns,
                                   .count = 1};
}

/* A child that was never seen as a zombie has been reaped in some way that we miss, unless it ended
 * after the last of those that were: the watcher had yet to look at it. */
static void add_child(struct reader *reader, ref where, const struct recorded_process *record,
                      const uint64_t *latest_zombie_ns)
{
    process_id parent = map_get(&reader->processes, record->parent);
    if (!latest_zombie_ns[parent] || !record->started_by)
        return;
    add_endings(reader, parent, record->started_by, false, 1);
    struct model_unreaped child = describe_child(reader, where, record);
    if (child.seen_ns <= child.ended_ns && child.ended_ns < latest_zombie_ns[parent])
        return;
    child.stack = reader_stack_or_marker(reader, parent, record->started_by);
    TOTALS_ADD(reader->totals, unreaped, &child);
}

static void read_children(struct reader *reader)
{
    uint64_t *latest_zombie_ns = xcalloc(reader->model->processes.count, sizeof(uint64_t));
    struct process_list list = recording_processes(reader->file, 0);
    VEC_KEEP_IF(where, &list.records, recording_process(reader->file, *where));
    VEC_EACH (where, &list.records) {
        struct model_unreaped child =
            describe_child(reader, *where, recording_process(reader->file, *where));
        if (child.seen_ns > child.ended_ns)
            raise_to(&latest_zombie_ns[child.process], child.ended_ns);
    }
    VEC_EACH (where, &list.records)
        add_child(reader, *where, recording_process(reader->file, *where), latest_zombie_ns);
    VEC_FREE(&list.records);
    free(latest_zombie_ns);
}

void read_unreaped(struct reader *reader)
{
    for (process_id id = 1; id < reader->model->processes.count; id++)
        read_threads(reader, id);
    read_children(reader);
}
