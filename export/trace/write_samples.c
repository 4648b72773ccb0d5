/* CPU samples, as Perfetto's own. They have no weight there, so each counts the same. */
#include "export/trace/sequence.h"

enum { PF_CPU_CLOCK = 1, PF_USER_MODE = 2 };

static void open_samples(struct sequence *sequence, struct writer *writer)
{
    double all_ns = 1;
    VEC_EACH (sample, &writer->model->samples)
        all_ns += sample->ns;
    Pf__Timebase timebase = PF__TIMEBASE__INIT;
    timebase.frequency = (uint64_t)(1e9 * (double)writer->model->samples.count / (all_ns + 1e3));
    timebase.counter = PF_CPU_CLOCK;
    timebase.name = "cpu-clock";
    Pf__PerfSampleDefaults samples = PF__PERF_SAMPLE_DEFAULTS__INIT;
    samples.timebase = &timebase;
    Pf__TracePacketDefaults defaults = PF__TRACE_PACKET_DEFAULTS__INIT;
    defaults.perf_sample_defaults = &samples;
    sequence_open(sequence, writer, SEQUENCE_SAMPLES, &defaults);
}

static void write_sample(struct writer *writer, const struct model_sample *item)
{
    const struct model_thread *thread = &writer->model->threads.items[item->thread];
    Pf__PerfSample sample = PF__PERF_SAMPLE__INIT;
    sample.pid = writer->model->processes.items[thread->process].timeline_pid;
    sample.tid = thread->tid;
    sample.callstack_iid = item->stack;
    sample.cpu_mode = PF_USER_MODE;
    Pf__TracePacket packet = PF__TRACE_PACKET__INIT;
    packet.perf_sample = &sample;
    const struct tenure *tenure = &writer->tenures[thread->process];
    writer_put_packet(writer, SEQUENCE_SAMPLES,
                      clamp_ns(item->time_ns, tenure->first_ns, tenure->last_ns), &packet);
}

void write_samples(struct writer *writer)
{
    if (!writer->model->samples.count)
        return;
    struct sequence sequence;
    open_samples(&sequence, writer);
    VEC_EACH (sample, &writer->model->samples)
        sequence_intern_stack(&sequence, sample->stack);
    sequence_flush(&sequence);
    VEC_EACH (sample, &writer->model->samples)
        write_sample(writer, sample);
    sequence_free(&sequence);
}
