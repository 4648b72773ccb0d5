/* What only a process has that `libtrace attach` found running, or that was forked meanwhile. */
#include <math.h>

#include "export/base/units.h"
#include "export/convert/base/reader.h"
#include "preload/format/attaching.h"

enum {
    SETTLING_PARTS = 10, /* in the first of these, our own code and tables come into its RSS */
    MIN_DOUBTFUL_BYTES = 64 << 10,
};

static uint64_t rss_gain_bytes(const struct reader *reader, process_id id)
{
    const struct model_process *process = &reader->model->processes.items[id];
    const struct model_counter *rss =
        &reader->model->counters.items[reader->lives.items[id].counter_base + COUNTER_RSS];
    uint64_t settled_ns =
        process->start_ns + time_between(process->start_ns, process->end_ns) / SETTLING_PARTS;
    double lowest = INFINITY, gain = 0;
    VEC_EACH (point, &rss->points)
        if (point->time_ns >= settled_ns) {
            lowest = fmin(lowest, point->value);
            gain = fmax(gain, point->value - lowest);
        }
    return (uint64_t)fmin(gain, (double)LARGEST_SANE);
}

void read_attach(struct reader *reader, process_id id)
{
    const struct life *life = &reader->lives.items[id];
    struct model_process *process = &reader->model->processes.items[id];
    if (!reader->model->run.attached)
        return;
    const struct recorded_first_scan *first =
        process->parent ? NULL : reader_record(reader, reader->header->first_scan, sizeof *first);
    process->attach.is_partial = true;
    process->attach.unseen_threads = life->unseen_threads;
    process->attach.was_scanned = first;
    process->attach.unreachable_bytes = first ? least(first->unreachable_bytes, LARGEST_SANE) : 0;
    process->attach.gained_bytes =
        first && process->scan.outcome == SCAN_DONE
            ? counted_since(first->rss_live_bytes,
                            process->scan.rss_live_bytes + process->scan.rss_mapped_bytes)
            : rss_gain_bytes(reader, id);
    if (first && first->doubtful_bytes >= MIN_DOUBTFUL_BYTES &&
        first->doubtful_bytes >= first->unreachable_bytes / 10)
        reader_note(reader, NOTE_LIMIT, id,
                    "another %s were lost before the attach, unless a thread points to them from a "
                    "register",
                    BYTES(first->doubtful_bytes));
    if (life->unseen_threads)
        reader_note(reader, NOTE_LIMIT, id,
                    "%s thread%s of %s made no call that could be seen; a wait or a deadlock from "
                    "before the attach is unknown",
                    COUNT(life->unseen_threads), PLURAL(life->unseen_threads),
                    model_string(reader->model, process->name));
}
