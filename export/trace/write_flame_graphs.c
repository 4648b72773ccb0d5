/* The flame graphs that the measures name: one sample for each row of the totals. */
#include "export/model/measures.h"
#include "export/trace/sequence.h"

enum { PF_NANOSECONDS = 1, PF_BYTES = 4 };

/* The UI prints plain numbers, so the unit is in the counter's name too. */
static void open_source(struct sequence *sequence, struct writer *writer, uint32_t id,
                        const struct measure *measure)
{
    Pf__SampleCounter counter = PF__SAMPLE_COUNTER__INIT;
    counter.name = (char *)measure->profile.counter;
    counter.unit = measure->weight.unit == UNIT_NS ? PF_NANOSECONDS : PF_BYTES;
    Pf__StackSampleDefaults samples = PF__STACK_SAMPLE_DEFAULTS__INIT;
    samples.source = (char *)measure->profile.flame_graph;
    samples.primary_descriptor = &counter;
    Pf__TracePacketDefaults defaults = PF__TRACE_PACKET_DEFAULTS__INIT;
    defaults.stack_sample_defaults = &samples;
    sequence_open(sequence, writer, id, &defaults);
}

static void write_sample(struct sequence *sequence, const struct tally *total, uint64_t weight)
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

static void write_flame_graph(struct writer *writer, uint32_t id, const struct measure *measure)
{
    struct sequence sequence = {0};
    for (struct tally tally = {0}; measure_next(writer->model, measure, &tally);) {
        if (!sequence.id)
            open_source(&sequence, writer, id, measure);
        sequence_intern_stack(&sequence, tally.stack);
    }
    sequence_flush(&sequence);
    struct tally tally = {0};
    for (uint64_t weight; (weight = measure_next(writer->model, measure, &tally));)
        write_sample(&sequence, &tally, weight);
    sequence_free(&sequence);
}

void write_flame_graphs(struct writer *writer)
{
    uint32_t id = SEQUENCE_FIRST_FLAME_GRAPH;
    MEASURES_EACH (measure, profile)
        if (measure->profile.flame_graph)
            write_flame_graph(writer, id++, measure);
}
