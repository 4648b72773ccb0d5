/* Lock time, wait time and I/O bytes by stack: one sample for each of the model's call totals. */
#include "export/formats/profile.h"
#include "export/trace/sequence.h"
#include "symbolize/base/memory.h"

enum { PF_NANOSECONDS = 1, PF_BYTES = 4 };

/* The UI prints plain numbers, so the unit is in the counter's name too. */
static const struct flame_graph {
    char *source, *counter;
    enum profile profile;
    uint32_t unit;
} flame_graphs[] = {
    {"lock_wait", "wait ns", PROFILE_LOCK, PF_NANOSECONDS},
    {"other_wait", "wait ns", PROFILE_WAIT, PF_NANOSECONDS},
    {"file_io", "bytes", PROFILE_IO, PF_BYTES},
};

static void open_source(struct sequence *sequence, struct writer *writer, uint32_t id,
                        const struct flame_graph *graph)
{
    Pf__SampleCounter counter = PF__SAMPLE_COUNTER__INIT;
    counter.name = graph->counter;
    counter.unit = graph->unit;
    Pf__StackSampleDefaults samples = PF__STACK_SAMPLE_DEFAULTS__INIT;
    samples.source = graph->source;
    samples.primary_descriptor = &counter;
    Pf__TracePacketDefaults defaults = PF__TRACE_PACKET_DEFAULTS__INIT;
    defaults.stack_sample_defaults = &samples;
    sequence_open(sequence, writer, id, &defaults);
}

static void write_sample(struct sequence *sequence, const struct model_call_total *total,
                         uint64_t weight)
{
    struct writer *writer = sequence->writer;
    Pf__TaskContext task = PF__TASK_CONTEXT__INIT;
    task.pid = writer->model->processes.items[total->process].timeline_pid;
    Pf__StackSample sample = PF__STACK_SAMPLE__INIT;
    sample.task_context = &task;
    sample.callstack_iid = total->stack;
    sample.primary_weight = weight;
    Pf__TracePacket packet = PF__TRACE_PACKET__INIT;
    packet.stack_sample = &sample;
    const struct tenure *tenure = &writer->tenures[total->process];
    writer_put_packet(writer, sequence->id,
                      clamp_ns(total->last_ns, tenure->first_ns, tenure->last_ns), &packet);
}

static void write_flame_graph(struct writer *writer, uint32_t id, const struct flame_graph *graph)
{
    struct sequence sequence = {0};
    for (size_t i = 0; i < writer->model->totals.call_totals.count; i++) {
        const struct model_call_total *total = &writer->model->totals.call_totals.items[i];
        if (!profile_call_weight(graph->profile, total))
            continue;
        if (!sequence.id)
            open_source(&sequence, writer, id, graph);
        sequence_intern_stack(&sequence, total->stack);
    }
    if (!sequence.id)
        return;
    sequence_flush(&sequence);
    for (size_t i = 0; i < writer->model->totals.call_totals.count; i++) {
        const struct model_call_total *total = &writer->model->totals.call_totals.items[i];
        uint64_t weight = profile_call_weight(graph->profile, total);
        if (weight)
            write_sample(&sequence, total, weight);
    }
    sequence_free(&sequence);
}

void write_flame_graphs(struct writer *writer)
{
    for (uint32_t i = 0; i < ARRAY_SIZE(flame_graphs); i++)
        write_flame_graph(writer, SEQUENCE_FIRST_FLAME_GRAPH + i, &flame_graphs[i]);
}
