#include "export/model/range.h"

#include "export/base/numbers.h"
#include "export/model/heap_history.h"
#include "export/model/path_walk.h"
#include "export/model/range_totals.h"

#define NOTE(model, ...) add_note(model, model_add_format(model, __VA_ARGS__))

static void add_note(struct model *model, string_id message)
{
    model_add_note(model, NOTE_LIMIT, 0, message);
}

static double seconds_into(const struct model *model, uint64_t time_ns)
{
    return (double)time_between(model->run.start_ns, time_ns) / 1e9;
}

/* A mark on the timeline tells where the ring has become whole. */
static void note_lost_events(struct model *model, uint64_t start_ns)
{
    uint64_t whole_ns = 0, count, calls = 0, shown = 0;
    VEC_EACH (event, &model->events) {
        if (event->category == CATEGORY_LIBTRACE &&
            model_event_arg(model, event, ARG_COUNT, &count))
            raise_to(&whole_ns, event->start_ns);
        shown += event->category >= CATEGORY_IO && event->category <= CATEGORY_WAIT;
    }
    VEC_EACH (total, &model->totals.call_totals)
        calls += total->category == CATEGORY_MMAP ? 0 : total->count;
    if (whole_ns > start_ns)
        NOTE(model,
             "before %.2f s the timeline no longer holds calls of under 10 ms, so the range lacks "
             "them (see LIBTRACE_BUFFER_SIZE)",
             seconds_into(model, whole_ns));
    if (calls > shown)
        NOTE(model, "a range lacks the calls that were too short for the timeline (see "
                    "LIBTRACE_MIN_WAIT_TIME)");
}

static void note_lost_samples(struct model *model, uint64_t start_ns)
{
    uint64_t first_ns = model->run.end_ns;
    VEC_EACH (sample, &model->samples)
        lower_to(&first_ns, sample->time_ns);
    if (model->run.lost_samples && first_ns > start_ns)
        NOTE(model, "the timeline no longer holds the CPU samples from before %.2f s",
             seconds_into(model, first_ns));
}

/* A point's value lasts until the next. */
static void measure_by_counter(struct model_process *process, const struct model_counter *counter)
{
    const struct model_point *points = counter->points.items;
    for (size_t i = 0; i < counter->points.count; i++) {
        uint64_t from_ns = points[i].time_ns, to_ns = process->end_ns;
        raise_to(&from_ns, process->start_ns);
        if (i + 1 < counter->points.count)
            lower_to(&to_ns, points[i + 1].time_ns);
        double cpu_ns = points[i].value / 100 * (double)time_between(from_ns, to_ns);
        if (from_ns > to_ns || !(points[i].value >= 0 && points[i].value < 0x1p62))
            continue;
        if (counter->kind == COUNTER_RSS)
            raise_to(&process->peak_rss_bytes, (uint64_t)points[i].value);
        else if (counter->kind == COUNTER_CPU && cpu_ns < 0x1p62)
            process->cpu_ns += (uint64_t)cpu_ns;
    }
}

static void narrow_processes(struct model *model, uint64_t start_ns, uint64_t end_ns)
{
    for (process_id id = 1; id < model->processes.count; id++) {
        struct model_process *process = &model->processes.items[id];
        if (process->end_ns > end_ns && process->start_ns <= end_ns)
            process->end = END_RUNNING;
        raise_to(&process->start_ns, start_ns);
        lower_to(&process->start_ns, end_ns);
        lower_to(&process->end_ns, end_ns);
        raise_to(&process->end_ns, process->start_ns);
        process->cpu_ns = process->peak_rss_bytes = process->peak_mapped_bytes = 0;
        memset(&process->members, 0, sizeof process->members);
        process->heap.unseen = true;
    }
    VEC_EACH (counter, &model->counters) {
        struct model_process *process = &model->processes.items[counter->process];
        if (process->end_ns > process->start_ns)
            measure_by_counter(process, counter);
    }
}

void model_narrow_to_range(struct model *model, struct range range)
{
    uint64_t start_ns = model->run.start_ns + range.from_ns, end_ns = model->run.end_ns;
    if (range.to_ns < time_between(model->run.start_ns, end_ns))
        end_ns = model->run.start_ns + range.to_ns;
    note_lost_events(model, start_ns);
    note_lost_samples(model, start_ns);
    model->run.lost_events = 0;
    path_walk_range(model, range.pid, start_ns, end_ns);

    struct totals totals = {0};
    range_totals_add(&totals, model, start_ns, end_ns);
    heap_changes_add(&totals, model, start_ns, end_ns);
    VEC_KEEP_IF(event, &model->events, range_has_event(model, event, start_ns, end_ns));
    /* Those that had not returned at an end within the range. */
    VEC_KEEP_IF(call, &model->blocked, ({
                    const struct model_thread *thread = &model->threads.items[call->thread];
                    uint64_t last_ns = model->processes.items[thread->process].end_ns;
                    last_ns >= start_ns &&last_ns <= end_ns;
                }));
    narrow_processes(model, start_ns, end_ns);
    VEC_EACH (call, &model->blocked)
        raise_to(&call->start_ns, start_ns);
    model_narrow(model, &totals, start_ns, end_ns);
    totals_free(&totals);

    VEC_EACH (capture, &model->captures)
        totals_free(&capture->totals);
    model->captures.count = 0;
    VEC_PUSH(&model->captures, (struct model_capture){.start_ns = start_ns, .end_ns = end_ns});
    model->narrowed = model->captures.items;
}
