/* Slices, instants and counter values, back into the model. Their iids are the tables' ids, so the
 * interned data is not needed. */
#include "export/trace/reader.h"
#include "export/trace/trace.pb-c.h"

static bool read_annotation(const struct trace_reader *reader,
                            const Pf__DebugAnnotation *annotation, struct args *args)
{
    uint64_t name = annotation->name_iid - 1;
    if (name >= reader->args.count || reader->args.items[name] == ARG_UNKNOWN)
        return true;
    enum arg arg = reader->args.items[name];
    switch (arg_specs[arg].type) {
    case ARG_IS_INTEGER:
        args_set(args, arg, annotation->int_value);
        break;
    case ARG_IS_POINTER:
        args_set(args, arg, annotation->uint_value);
        break;
    case ARG_IS_STRING:
        args_set(args, arg, annotation->string_value_iid - 1);
        return args->values[arg] < reader->string_count;
    case ARG_IS_FLOW:
        break;
    }
    return true;
}

static bool read_args(const struct trace_reader *reader, const Pf__TrackEvent *event,
                      struct args *args)
{
    for (size_t i = 0; i < event->n_debug_annotations; i++)
        if (!read_annotation(reader, event->debug_annotations[i], args))
            return false;
    uint64_t category = event->category_iids[0] - 1;
    if (category >= NAMED_CATEGORIES) {
        if (category - NAMED_CATEGORIES >= reader->string_count)
            return false;
        args_set(args, ARG_CATEGORY, category - NAMED_CATEGORIES);
    }
    if (event->n_flow_ids)
        args_set(args, ARG_FLOW_OUT, event->flow_ids[0] - reader->id_base);
    if (event->n_terminating_flow_ids)
        args_set(args, ARG_FLOW_IN, event->terminating_flow_ids[0] - reader->id_base);
    return true;
}

static bool read_start(struct trace_reader *reader, const Pf__TrackEvent *event)
{
    struct model *model = reader->model;
    struct args args = {0};
    if (event->n_category_iids != 1 || event->name_iid - 1 >= reader->string_count ||
        event->callstack_iid >= model->stacks.count || !read_args(reader, event, &args))
        return false;
    size_t arg_count = __builtin_popcount(args.present);
    if (arg_count > UINT32_MAX - model->arg_values.count ||
        !reader_spend(reader, sizeof(struct model_event) + arg_count * sizeof(uint64_t)))
        return false;

    uint64_t category = event->category_iids[0] - 1;
    if (category >= NAMED_CATEGORIES)
        category = CATEGORY_USER;
    if (event->type == TRACK_EVENT_BEGIN)
        VEC_PUSH(&reader->open_slices, category < CATEGORY_COUNT ? model->events.count : SIZE_MAX);
    if (category >= CATEGORY_COUNT)
        return true;
    struct model_event item = {
        .start_ns = reader->time_ns,
        .duration_ns = event->type == TRACK_EVENT_BEGIN ? DURATION_UNFINISHED : DURATION_INSTANT,
        .thread = reader->thread,
        .name = event->name_iid - 1,
        .stack = event->callstack_iid,
        .category = category,
    };
    model_add_event(model, item, &args);
    return true;
}

static bool read_end(struct trace_reader *reader)
{
    if (!reader->open_slices.count)
        return false;
    size_t place = reader->open_slices.items[--reader->open_slices.count];
    if (place == SIZE_MAX)
        return true;
    struct model_event *event = &reader->model->events.items[place];
    uint64_t duration_ns = reader->time_ns - event->start_ns;
    event->duration_ns = duration_ns < INT64_MAX ? (int64_t)duration_ns : INT64_MAX;
    return true;
}

/* Threads come one after another, each in time order, which is the model's own order. */
static bool read_thread_event(struct trace_reader *reader, uint64_t thread, uint64_t time_ns,
                              const Pf__TrackEvent *event)
{
    if (!thread || thread >= reader->model->threads.count || thread < reader->thread ||
        (thread == reader->thread && time_ns < reader->time_ns))
        return false;
    if (thread != reader->thread)
        reader->open_slices.count = 0;
    reader->thread = thread;
    reader->time_ns = time_ns;
    if (event->type == TRACK_EVENT_BEGIN || event->type == TRACK_EVENT_INSTANT)
        return read_start(reader, event);
    return event->type != TRACK_EVENT_END || read_end(reader);
}

static bool read_point(struct trace_reader *reader, uint64_t index, struct model_point point)
{
    if (index >= reader->model->counters.count || !reader_spend(reader, sizeof point))
        return false;
    struct model_counter *counter = &reader->model->counters.items[index];
    if (counter->points.count && point.time_ns < VEC_LAST(&counter->points)->time_ns)
        return false;
    VEC_PUSH(&counter->points, point);
    return true;
}

static bool read_event(struct trace_reader *reader, uint64_t time_ns, const Pf__TrackEvent *event)
{
    uint64_t track = event->track_uuid - reader->id_base, index = track / TRACK_KINDS;
    if (track % TRACK_KINDS == TRACK_THREAD)
        return read_thread_event(reader, index, time_ns, event);
    if (track % TRACK_KINDS == TRACK_COUNTER)
        return read_point(reader, index,
                          (struct model_point){time_ns, event->double_counter_value});
    return true;
}

bool read_timeline_packet(struct trace_reader *reader, struct wire_span packet)
{
    Pf__EventPacket *message = pf__event_packet__unpack(NULL, packet.size, packet.data);
    if (!message)
        return false;
    bool valid = !message->track_event || message->trusted_packet_sequence_id != SEQUENCE_MAIN ||
                 read_event(reader, message->timestamp, message->track_event);
    pf__event_packet__free_unpacked(message, NULL);
    return valid;
}

void read_timeline_abandon(struct trace_reader *reader)
{
    while (reader->open_slices.count)
        read_end(reader);
}
