/* Each process's counters: the watcher's samples, between the values at its start and its end. */
#include "export/base/numbers.h"
#include "export/convert/base/reader.h"
#include "symbolize/base/sort.h"

/* The kernel updates another process's clock only every few milliseconds. */
enum { SHORTEST_CPU_STEP_NS = 25000000 };

struct cpu_reading {
    uint64_t time_ns, cpu_ns;
};

/* The rate belongs to the step that has just ended, so it is drawn from that step's start. */
static void add_cpu_step(struct reader *reader, process_id process, struct cpu_reading *last,
                         struct cpu_reading now)
{
    if (now.time_ns <= last->time_ns || now.cpu_ns < last->cpu_ns)
        return;
    uint64_t percent = 100 * (now.cpu_ns - last->cpu_ns) / (now.time_ns - last->time_ns);
    reader_add_point(reader, process, COUNTER_CPU, last->time_ns, (double)percent);
    *last = now;
}

/* The recording's pages are mapped into the process, but are not its memory. */
static uint64_t own_rss_bytes(uint64_t rss_bytes, uint64_t recording_bytes)
{
    return rss_bytes > recording_bytes ? rss_bytes - recording_bytes : 0;
}

static void add_samples(struct reader *reader, process_id id, struct cpu_reading *cpu)
{
    struct model_process *process = &reader->model->processes.items[id];
    ref where = reader->lives.items[id].record->samples;
    const struct sample_series *series = reader_record_once(reader, where, sizeof *series);
    uint32_t count = series ? series->count : 0;
    if (!count || !reader_record(reader, where, sizeof *series + count * sizeof *series->samples))
        return;
    for (const struct sample *sample = series->samples; sample < series->samples + count;
         sample++) {
        uint64_t time_ns = reader_time(reader, sample->time);
        if (time_ns < process->start_ns || time_ns > process->end_ns ||
            sample->time < reader->discarded_before)
            continue;
        reader_add_point(reader, id, COUNTER_HEAP, time_ns, (double)sample->heap_bytes);
        reader_add_point(reader, id, COUNTER_RSS, time_ns, (double)sample->rss_bytes);
        reader_add_point(reader, id, COUNTER_MAPPED, time_ns, (double)sample->mapped_bytes);
        reader_add_point(reader, id, COUNTER_FILES, time_ns, (double)sample->open_files);
        if (time_ns - cpu->time_ns >= SHORTEST_CPU_STEP_NS &&
            process->end_ns - time_ns >= SHORTEST_CPU_STEP_NS / 2)
            add_cpu_step(reader, id, cpu, (struct cpu_reading){time_ns, sample->cpu_ns});
        if (sample->rss_bytes > (int64_t)process->peak_rss_bytes)
            process->peak_rss_bytes = sample->rss_bytes;
    }
}

static bool is_earlier(const void *left, const void *right)
{
    return ((const struct model_point *)left)->time_ns <
           ((const struct model_point *)right)->time_ns;
}

static void tidy_counter(struct model_counter *counter)
{
    VEC_SORT_STABLY(&counter->points, is_earlier);
    if (counter->unit == UNIT_NONE) /* the program's own counters keep every value */
        return;
    size_t kept = 0;
    for (size_t i = 0; i < counter->points.count; i++)
        if (!kept || i + 1 == counter->points.count ||
            counter->points.items[i].value != counter->points.items[kept - 1].value)
            counter->points.items[kept++] = counter->points.items[i];
    counter->points.count = kept;
}

/* The root's are kept, to say that there was nothing. So are those that a program made itself. */
static bool is_worth_a_track(const struct model *model, const struct model_counter *counter)
{
    VEC_EACH (point, &counter->points)
        if (point->value != 0)
            return true;
    return counter->kind == COUNTER_OTHER ||
           model->processes.items[counter->process].timeline_pid ==
               model->processes.items[1].timeline_pid;
}

void tidy_counters(struct model *model)
{
    VEC_EACH (counter, &model->counters)
        if (is_worth_a_track(model, counter))
            tidy_counter(counter);
        else
            VEC_FREE(&counter->points);
    VEC_KEEP_IF(counter, &model->counters, is_worth_a_track(model, counter));
}

void read_counters(struct reader *reader, process_id id)
{
    const struct life *life = &reader->lives.items[id];
    const struct recorded_process *record = life->record;
    struct model_process *process = &reader->model->processes.items[id];
    uint64_t start_ns = process->start_ns, end_ns = process->end_ns;
    uint64_t peak_rss_bytes =
        own_rss_bytes(record->peak_rss_bytes, recording_share(reader->header, record));
    process->peak_rss_bytes =
        peak_rss_bytes > record->start_rss_bytes ? peak_rss_bytes : record->start_rss_bytes;
    process->peak_mapped_bytes = least(record->peak_mapped_bytes, LARGEST_SANE);
    reader_add_point(reader, id, COUNTER_HEAP, start_ns, 0);
    reader_add_point(reader, id, COUNTER_MAPPED, start_ns, 0);
    reader_add_point(reader, id, COUNTER_RSS, start_ns, (double)record->start_rss_bytes);
    reader_add_point(reader, id, COUNTER_FILES, start_ns, record->start_open_files);

    uint64_t start_cpu_ns = counted_since(life->loading_ns, record->start_cpu_ns);
    struct cpu_reading cpu = {start_ns, start_cpu_ns};
    add_samples(reader, id, &cpu);
    if (record->ending != RECORDED_ALIVE)
        add_cpu_step(reader, id, &cpu, (struct cpu_reading){end_ns, record->end_cpu_ns});
    else
        raise_to(&cpu.cpu_ns, record->end_cpu_ns);
    process->cpu_ns = counted_since(record->start_cpu_ns, cpu.cpu_ns) + life->loading_ns;
    process->page_faults =
        least(counted_since(record->start_page_faults, record->page_faults), LARGEST_SANE);

    reader_add_point(reader, id, COUNTER_HEAP, process->heap.peak_ns,
                     (double)process->heap.peak_bytes);
    reader_add_point(reader, id, COUNTER_HEAP, end_ns, (double)process->heap.leaked_bytes);
    reader_add_point(reader, id, COUNTER_MAPPED, end_ns, (double)record->mapped_bytes);
    reader_add_point(reader, id, COUNTER_FILES, end_ns, (double)record->open_files);
    reader_add_point(reader, id, COUNTER_CPU, end_ns, 0);
    /* The UI draws a last value on to the trace's end, as if a child that has ended lived on. */
    if (end_ns + SHORTEST_CPU_STEP_NS < reader->model->run.end_ns &&
        process->pid != reader->header->root_pid)
        for (int kind = COUNTER_HEAP; kind < COUNTER_CPU; kind++)
            reader_add_point(reader, id, kind, end_ns + 1, 0);
}
