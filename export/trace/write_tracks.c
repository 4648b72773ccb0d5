/* The tracks of processes, threads and counters.
 *
 * To Perfetto, a new track with a known pid or tid starts a new process or thread, at the time on
 * its descriptor. That is how an exec, or a reused pid, gets its own tracks. */
#include "export/base/numbers.h"
#include "export/model/timeline.h"
#include "export/trace/writer.h"
#include "symbolize/base/memory.h"

enum { PF_UNIT_COUNT = 2, PF_UNIT_BYTES = 3 };

/* Returns when to announce each thread: within its process's life, and before its first event. */
static uint64_t *thread_start_times(const struct model *model)
{
    uint64_t *times = xcalloc(model->threads.count, sizeof *times);
    for (thread_id id = 1; id < model->threads.count; id++) {
        const struct model_thread *thread = &model->threads.items[id];
        times[id] = clamp_ns(thread->start_ns, model->processes.items[thread->process].start_ns,
                             UINT64_MAX);
    }
    timeline_lower_to_first_events(model, times);
    VEC_EACH (counter, &model->counters)
        if (counter->points.count)
            lower_to(&times[counter->thread], counter->points.items[0].time_ns);
    return times;
}

/* A program may date its events before its own start. The first of them makes Perfetto hand over
 * the pid, so the earlier owners must have been announced by then. */
static void announce_earlier_owners_first(struct writer *writer)
{
    const struct model *model = writer->model;
    struct map owners = {0};
    for (process_id id = model->processes.count - 1; id; id--) {
        process_id *next = map_slot(&owners, (uint32_t)model->processes.items[id].timeline_pid);
        uint64_t next_ns = *next ? writer->tenures[*next].first_ns : 0;
        if (*next && next_ns < model->processes.items[*next].start_ns)
            lower_to(&writer->tenures[id].first_ns, next_ns ? next_ns - 1 : 0);
        *next = id;
    }
    map_free(&owners);
}

static void find_tenures(struct writer *writer, const uint64_t *thread_times)
{
    const struct model *model = writer->model;
    struct tenure *tenures = writer->tenures;
    for (process_id id = 1; id < model->processes.count; id++)
        tenures[id] = (struct tenure){model->processes.items[id].start_ns, UINT64_MAX};
    for (thread_id id = 1; id < model->threads.count; id++)
        lower_to(&tenures[model->threads.items[id].process].first_ns, thread_times[id]);
    VEC_EACH (counter, &model->counters)
        if (counter->points.count)
            lower_to(&tenures[counter->process].first_ns, counter->points.items[0].time_ns);
    announce_earlier_owners_first(writer);

    struct map owners = {0};
    for (process_id id = 1; id < model->processes.count; id++) {
        process_id *owner = map_slot(&owners, (uint32_t)model->processes.items[id].timeline_pid);
        if (*owner) {
            /* Each needs an instant to itself, or it would be given the other's heap. */
            if (tenures[id].first_ns <= tenures[*owner].first_ns)
                tenures[id].first_ns = tenures[*owner].first_ns + 1;
            tenures[*owner].last_ns = tenures[id].first_ns - 1;
        }
        *owner = id;
    }
    map_free(&owners);
}

static void put_track(struct writer *writer, uint64_t time_ns, Pf__TrackDescriptor *track)
{
    Pf__TracePacket packet = PF__TRACE_PACKET__INIT;
    packet.track_descriptor = track;
    writer_put_packet(writer, SEQUENCE_MAIN, time_ns, &packet);
}

static void write_process(struct writer *writer, process_id id)
{
    const struct model_process *item = &writer->model->processes.items[id];
    Pf__ProcessDescriptor process = PF__PROCESS_DESCRIPTOR__INIT;
    process.pid = item->timeline_pid;
    process.process_name = model_process_label(writer->model, id, item->timeline_pid);
    Pf__TrackDescriptor track = PF__TRACK_DESCRIPTOR__INIT;
    track.uuid = track_uuid(writer->id_base, TRACK_PROCESS, id);
    track.process = &process;
    if (item->is_group)
        track.description = "The heap profile and flame graphs of many processes of one program.";
    else if (item->command_line)
        track.description = writer_text(writer, item->command_line);
    put_track(writer, writer->tenures[id].first_ns, &track);
    free(process.process_name);
}

static void write_thread(struct writer *writer, thread_id id, uint64_t time_ns)
{
    const struct model_thread *item = &writer->model->threads.items[id];
    Pf__ThreadDescriptor thread = PF__THREAD_DESCRIPTOR__INIT;
    thread.pid = writer->model->processes.items[item->process].timeline_pid;
    thread.tid = item->tid;
    thread.thread_name = item->name ? writer_text(writer, item->name) : NULL;
    Pf__TrackDescriptor track = PF__TRACK_DESCRIPTOR__INIT;
    track.uuid = track_uuid(writer->id_base, TRACK_THREAD, id);
    if (item->is_track) {
        track.name = thread.thread_name;
        track.description = "Slices that the program made through libtrace.h.";
        SET(&track, parent_uuid, track_uuid(writer->id_base, TRACK_PROCESS, item->process));
    } else {
        track.thread = &thread;
        track.description = "A thread's calls; select one for its stack. In the gaps it computed.";
    }
    put_track(writer, time_ns, &track);
}

static void write_counter(struct writer *writer, size_t index, const uint64_t *thread_times)
{
    const struct model_counter *item = &writer->model->counters.items[index];
    Pf__CounterDescriptor counter = PF__COUNTER_DESCRIPTOR__INIT;
    if (item->unit != UNIT_NONE)
        SET(&counter, unit, item->unit == UNIT_BYTES ? PF_UNIT_BYTES : PF_UNIT_COUNT);
    Pf__TrackDescriptor track = PF__TRACK_DESCRIPTOR__INIT;
    track.uuid = track_uuid(writer->id_base, TRACK_COUNTER, index);
    track.name = writer_text(writer, item->name);
    track.description = (char *)counter_specs[item->kind].description;
    track.counter = &counter;
    uint64_t time_ns = writer->model->run.start_ns;
    if (item->thread) {
        SET(&track, parent_uuid, track_uuid(writer->id_base, TRACK_THREAD, item->thread));
        time_ns = thread_times[item->thread];
    } else if (item->process) {
        SET(&track, parent_uuid, track_uuid(writer->id_base, TRACK_PROCESS, item->process));
        time_ns = writer->tenures[item->process].first_ns;
    }
    put_track(writer, time_ns, &track);
}

void write_tracks(struct writer *writer)
{
    const struct model *model = writer->model;
    uint64_t *thread_times = thread_start_times(model);
    find_tenures(writer, thread_times);
    for (process_id id = 1; id < model->processes.count; id++)
        write_process(writer, id);
    for (thread_id id = 1; id < model->threads.count; id++) {
        const struct tenure *tenure = &writer->tenures[model->threads.items[id].process];
        thread_times[id] = clamp_ns(thread_times[id], tenure->first_ns, tenure->last_ns);
        write_thread(writer, id, thread_times[id]);
    }
    for (size_t index = 0; index < model->counters.count; index++)
        write_counter(writer, index, thread_times);
    free(thread_times);
}
