/* The long turns of event loops. */
#include "export/base/numbers.h"
#include "export/convert/base/reader.h"

/* A call that slept went on to wait for a core, and only the kernel's counter tells for how long.
 */
static uint64_t held_ns_of(const struct recorded_stall *stall, uint64_t away_ns)
{
    uint64_t running_ns = least(stall->running_ns, away_ns);
    uint64_t runnable_ns = counted_since(stall->runnable_before_ns, stall->runnable_after_ns);
    return running_ns + least(stall->off_ns, counted_since(runnable_ns, away_ns - running_ns));
}

static void add_stall(struct reader *reader, process_id process, const struct recorded_stall *stall,
                      const struct loop_row *loop, const struct reader_call *poll)
{
    struct model_stall row = {
        .process = process,
        .loop = reader_stack_or_marker(reader, process, loop->head.stack),
        .poll = poll->name,
        .start_ns = reader_time(reader, stall->start),
        .end_ns = reader_time(reader, stall->end),
        .short_turns = least(loop->short_turns, LARGEST_SANE),
        .long_turns = least(loop->long_turns, LARGEST_SANE),
        .usual_ns =
            loop->short_turns ? reader_duration(reader, loop->short_ticks / loop->short_turns) : 0};
    row.held_ns = held_ns_of(stall, time_between(row.start_ns, row.end_ns));
    row.running_ns = least(stall->running_ns, row.held_ns);
    row.runnable_ns = least(counted_since(stall->runnable_before_ns, stall->runnable_after_ns),
                            time_between(row.start_ns + row.held_ns, row.end_ns));
    if (!reader->tag && stall->off_ns > stall->running_ns)
        VEC_PUSH(&reader->stalled_turns,
                 (struct stalled_turn){reader_thread(reader, process, stall->tid, row.start_ns),
                                       row.start_ns, row.end_ns});
    row.stack = row.loop;
    TOTALS_ADD(reader->totals, stalls, &row);
    for (uint32_t i = 0; i < stall->mark_count && i < STALL_MARKS; i++) {
        struct stall_mark mark = stall->marks[i];
        struct model_stall seen = row;
        seen.stack =
            reader_stack_or_marker(reader, process, mark.outlier ? mark.outlier : mark.stack);
        seen.marks = 1ull << 2 * i;
        TOTALS_ADD(reader->totals, stalls, &seen);
        const struct reader_call *call = mark.call ? reader_call(reader, mark.call) : NULL;
        seen.stack = reader_stack_or_marker(reader, process, mark.stack);
        seen.call = call ? call->name : 0;
        seen.marked_ns = least(stall->mark_ns, row.held_ns);
        seen.marks = 2ull << 2 * i;
        TOTALS_ADD(reader->totals, stalls, &seen);
    }
}

void read_stalls(struct reader *reader, process_id process)
{
    const struct recorded_process *record = reader->lives.items[process].record;
    struct map *seen = &reader->seen, own = {0}; /* each tag goes through the list again */
    const struct recorded_stall *stall;
    for (ref where = record ? record->stalls : 0;
         (stall = reader_record(reader, where, sizeof *stall)) && !(*map_slot(&own, where))++ &&
         (reader->tag || !(*map_slot(seen, where))++);
         where = stall->next) {
        const struct loop_row *loop = reader_record(reader, stall->loop_row, sizeof *loop);
        const struct reader_call *poll = loop && loop->head.generation == reader->generation &&
                                                 reader_wants(reader, loop->head, ROW_LOOP)
                                             ? reader_call(reader, loop->call)
                                             : NULL;
        if (poll)
            add_stall(reader, process, stall, loop, poll);
    }
    map_free(&own);
}
