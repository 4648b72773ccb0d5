#include "export/convert/time/pauses.h"

#include <math.h>

#include "export/base/numbers.h"

void pauses_read(struct reader *reader)
{
    const struct recording_header *header = reader->header;
    if (!header->was_paused && !reader->discarded_before)
        return;
    reader->has_pauses = true;
    uint64_t end_ns = reader->model->run.end_ns,
             kept_from_ns = reader_time(reader, reader->discarded_before);
    struct map seen = {0};
    const struct recorded_switch *change;
    for (ref where = header->last_switch;
         (change = reader_record(reader, where, sizeof *change)) && !(*map_slot(&seen, where))++;
         where = change->next) {
        uint64_t start_ns = reader_time(reader, change->time);
        raise_to(&start_ns, kept_from_ns);
        if (!change->paused && start_ns < end_ns)
            VEC_PUSH(&reader->recorded, (struct stretch){start_ns, end_ns});
        lower_to(&end_ns, start_ns);
    }
    if (!reader->settings.paused && kept_from_ns < end_ns)
        VEC_PUSH(&reader->recorded, (struct stretch){kept_from_ns, end_ns});
    map_free(&seen);
}

uint64_t pauses_of_thread_ns(const struct reader *reader, const struct thread_time *record,
                             uint64_t end_ns)
{
    if (reader->header->revision < 2)
        return 0;
    uint64_t since = record->paused_since;
    return reader_duration(reader, record->paused_ticks) +
           (since ? time_between(reader_time(reader, since), end_ns) : 0);
}

double pauses_share_of_cpu(const struct reader *reader, process_id id)
{
    const struct model *model = reader->model;
    if (!reader->has_pauses)
        return 0;
    /* Each point has the percentage of a core that was used until the next. Both lists are walked
     * from the latest on. */
    const struct model_counter *usage =
        &model->counters.items[reader->lives.items[id].counter_base + COUNTER_CPU];
    double all = 0, recorded = 0;
    for (size_t next = usage->points.count, first = 0; next-- > 1;) {
        const struct model_point *step = &usage->points.items[next - 1];
        uint64_t from_ns = step->time_ns, to_ns = step[1].time_ns;
        double weight = fmax(step->value, 0.5); /* the percentage was rounded down */
        all += weight * (double)time_between(from_ns, to_ns);
        for (size_t i = first; i < reader->recorded.count; i++) {
            struct stretch stretch = reader->recorded.items[i];
            if (stretch.end_ns <= from_ns)
                break;
            first += stretch.start_ns >= to_ns;
            raise_to(&stretch.start_ns, from_ns);
            recorded +=
                weight * (double)time_between(stretch.start_ns, least(stretch.end_ns, to_ns));
        }
    }
    return all > 0 ? 1 - fmin(recorded / all, 1) : 0;
}
