#include "export/watch/samples.h"

#include <string.h>

#include "export/recording/mapped.h"
#include "preload/format/shared.h"

enum {
    FIRST_SAMPLES = 8,
    FIRST_GAP_NS = 5000000,
    SAMPLES_PER_DOUBLING = 512,
    MOST_DOUBLINGS = 7,
    /* A gap is left only if it is under both these fractions: of the life, and of its own age. */
    LIFE_PER_GAP = 384,
    AGE_PER_GAP = 24,
};

static size_t series_bytes(uint32_t capacity)
{
    return sizeof(struct sample_series) + capacity * sizeof(struct sample);
}

/* The newest and the oldest always stay. */
uint32_t samples_thin(struct sample *samples, uint32_t count)
{
    uint64_t newest = samples[count - 1].time, widest = (newest - samples->time) / LIFE_PER_GAP;
    uint32_t kept = 1;
    for (uint32_t i = 1; i + 1 < count; i++) {
        uint64_t next = samples[i + 1].time, by_age = (newest - next) / AGE_PER_GAP;
        if (next - samples[kept - 1].time > (by_age < widest ? by_age : widest))
            samples[kept++] = samples[i];
    }
    samples[kept++] = samples[count - 1];
    return kept;
}

/* Returns the process's series, with room for one more sample unless it has been scribbled on; or
 * NULL. */
static struct sample_series *series_with_room(struct recording_file *file,
                                              struct recorded_process *process)
{
    ref where = process->samples;
    struct sample_series *series = recording_record(file, where, sizeof *series);
    uint32_t count = series ? series->count : 0, capacity = series ? series->capacity : 0;
    if (count > capacity || capacity > MAX_SAMPLES ||
        (series && !recording_record(file, where, series_bytes(capacity))))
        return NULL;
    if (count < capacity)
        return series;
    if (count == MAX_SAMPLES) {
        series->count = samples_thin(series->samples, count);
        return series;
    }
    capacity = capacity ? 4 * capacity : FIRST_SAMPLES;
    uint64_t end,
        offset = recording_claim(file->header, series_bytes(capacity), ESSENTIAL_BYTES, &end);
    struct sample_series *larger =
        recording_record(file, offset / REF_BYTES, series_bytes(capacity));
    if (!larger)
        return NULL;
    if (series)
        memcpy(larger->samples, series->samples, count * sizeof *series->samples);
    larger->capacity = capacity;
    larger->count = count;
    process->samples = offset / REF_BYTES;
    return larger;
}

static int64_t own_rss_bytes(struct sampling *sampling, const struct recording_header *header,
                             struct recorded_process *process, pid_t pid, const struct usage *usage)
{
    /* The file pages that were not the recording's at the last measurement are still not. */
    if (recording_share_is_unsure(header, process,
                                  (int64_t)(usage->file_rss_bytes - sampling->own_file_bytes))) {
        raise_atomically(&process->resident_bytes, mapped_resident_bytes(pid));
        sampling->own_file_bytes = usage->file_rss_bytes - recording_share(header, process);
    }
    uint64_t share = recording_share(header, process);
    return (int64_t)(usage->rss_bytes -
                     (share < usage->file_rss_bytes ? share : usage->file_rss_bytes));
}

static bool is_measured(const struct recorded_process *process, const struct probe *probe,
                        struct usage *usage)
{
    return process->origin != ORIGIN_SPAWN && process->ending == RECORDED_ALIVE &&
           probe_usage(probe, usage);
}

uint64_t samples_rss_bytes(struct sampling *sampling, const struct recording_header *header,
                           struct recorded_process *process, const struct probe *probe)
{
    struct usage usage;
    return is_measured(process, probe, &usage)
               ? own_rss_bytes(sampling, header, process, probe->pid, &usage)
               : 0;
}

void samples_take(struct sampling *sampling, struct recording_file *file,
                  struct recorded_process *process, const struct probe *probe, uint64_t now_ns)
{
    if (now_ns < sampling->next_ns)
        return;
    uint32_t doublings = sampling->taken / SAMPLES_PER_DOUBLING;
    sampling->taken += doublings < MOST_DOUBLINGS;
    sampling->next_ns = now_ns + ((uint64_t)FIRST_GAP_NS << doublings);
    struct usage usage;
    if (!is_measured(process, probe, &usage))
        return;
    raise_atomically((_Atomic uint64_t *)&process->end_cpu_ns, usage.cpu_ns);
    process->system_ns = usage.system_ns;
    struct sample_series *series = series_with_room(file, process);
    uint32_t count = series ? series->count : 0;
    if (!series || count >= MAX_SAMPLES ||
        (char *)&series->samples[count + 1] > file->body + file->body_bytes)
        return;
    series->samples[count] = (struct sample){
        .rss_bytes = own_rss_bytes(sampling, file->header, process, probe->pid, &usage),
        .time = recording_clock_now(file).ticks,
        .cpu_ns = usage.cpu_ns,
        .heap_bytes = process->heap_bytes,
        .mapped_bytes = process->mapped_bytes,
        .open_files = process->open_files,
    };
    series->count = count + 1;
}
