/* Slices, instants and counter values. */
#include "export/model/timeline.h"
#include "export/trace/sequence.h"

/* An event holds only numbers, so its size has a limit. */
enum { ANNOTATION_BYTES = 32, EVENT_PACKET_BYTES = 128 + (ARG_KINDS + 1) * ANNOTATION_BYTES };
enum { CALLER_BYTES = 4096 };

/* A TrackEvent with room for all that it points to. */
struct packed_event {
    Pf__TrackEvent event;
    Pf__DebugAnnotation annotations[ARG_KINDS + 1], *pointers[ARG_KINDS + 1];
    uint64_t category_iid, flow_out, flow_in;
};

static void intern_caller(struct sequence *sequence, frame_id caller)
{
    const struct model *model = sequence->writer->model;
    if (!caller || sequence_has(sequence, INTERNED_ARG_VALUE, caller_iid(model, caller)))
        return;
    char text[CALLER_BYTES];
    model_describe_frame(model, caller, text, sizeof text);
    sequence_intern_text(sequence, INTERNED_ARG_VALUE, caller_iid(model, caller), text);
}

static void intern_arg(struct sequence *sequence, enum arg arg, uint64_t value)
{
    if (arg == ARG_CATEGORY)
        sequence_intern_text(sequence, INTERNED_CATEGORY, iid_of(NAMED_CATEGORIES + value),
                             model_string(sequence->writer->model, value));
    else if (arg_specs[arg].type == ARG_IS_STRING)
        sequence_intern_string(sequence, INTERNED_ARG_VALUE, value);
}

static void intern_fixed_names(struct sequence *sequence)
{
    for (int category = 0; category < CATEGORY_COUNT; category++)
        sequence_intern_text(sequence, INTERNED_CATEGORY, iid_of(category),
                             category_name(category));
    for (int arg = 0; arg < ARG_KINDS; arg++)
        sequence_intern_text(sequence, INTERNED_ARG_NAME, iid_of(arg), arg_specs[arg].name);
    sequence_intern_text(sequence, INTERNED_ARG_NAME, iid_of(ARG_CALLER), "caller");
}

static void intern_event(struct sequence *sequence, const struct model_event *event,
                         const struct args *args)
{
    sequence_intern_string(sequence, INTERNED_EVENT_NAME, event->name);
    if (event->stack) {
        sequence_intern_stack(sequence, event->stack);
        intern_caller(sequence, sequence->writer->model->stacks.items[event->stack].caller);
    }
    for (uint32_t left = args->present; left; left &= left - 1)
        intern_arg(sequence, __builtin_ctz(left), args->values[__builtin_ctz(left)]);
    sequence_flush(sequence);
}

static void put_event(struct writer *writer, uint64_t time_ns, Pf__TrackEvent *event)
{
    Pf__EventPacket packet = PF__EVENT_PACKET__INIT;
    SET(&packet, timestamp, time_ns);
    SET(&packet, trusted_packet_sequence_id, SEQUENCE_MAIN);
    packet.track_event = event;
    wire_put_small_message(sink_buffer(writer->sink, CHUNK_PACKETS), TRACE_PACKET, &packet.base,
                           EVENT_PACKET_BYTES);
}

static Pf__TrackEvent track_event(enum event_type type, uint64_t uuid)
{
    Pf__TrackEvent event = PF__TRACK_EVENT__INIT;
    SET(&event, type, type);
    SET(&event, track_uuid, uuid);
    return event;
}

static Pf__DebugAnnotation *annotate(struct packed_event *packed, unsigned arg)
{
    size_t at = packed->event.n_debug_annotations++;
    Pf__DebugAnnotation *annotation = packed->pointers[at] = &packed->annotations[at];
    *annotation = (Pf__DebugAnnotation)PF__DEBUG_ANNOTATION__INIT;
    SET(annotation, name_iid, iid_of(arg));
    return annotation;
}

static void add_arg(const struct writer *writer, struct packed_event *packed, enum arg arg,
                    uint64_t value)
{
    if (arg == ARG_CATEGORY) {
        packed->category_iid = iid_of(NAMED_CATEGORIES + value);
        return;
    }
    if (arg == ARG_FLOW_OUT) {
        packed->flow_out = writer->id_base + value;
        packed->event.n_flow_ids = 1;
        packed->event.flow_ids = &packed->flow_out;
        return;
    }
    if (arg == ARG_FLOW_IN) {
        packed->flow_in = writer->id_base + value;
        packed->event.n_terminating_flow_ids = 1;
        packed->event.terminating_flow_ids = &packed->flow_in;
        return;
    }
    Pf__DebugAnnotation *annotation = annotate(packed, arg);
    if (arg_specs[arg].type == ARG_IS_STRING)
        SET(annotation, string_value_iid, iid_of(value));
    else if (arg_specs[arg].type == ARG_IS_POINTER)
        SET(annotation, uint_value, value);
    else
        SET(annotation, int_value, (int64_t)value);
}

static void write_start(struct writer *writer, const struct model_event *item,
                        const struct args *args, uint64_t uuid)
{
    const struct model *model = writer->model;
    struct packed_event packed;
    Pf__TrackEvent *event = &packed.event;
    *event = track_event(
        item->duration_ns == DURATION_INSTANT ? TRACK_EVENT_INSTANT : TRACK_EVENT_BEGIN, uuid);
    SET(event, name_iid, iid_of(item->name));
    packed.category_iid = iid_of(item->category);
    event->n_category_iids = 1;
    event->category_iids = &packed.category_iid;
    event->debug_annotations = packed.pointers;

    if (item->stack)
        SET(event, callstack_iid, item->stack);
    frame_id caller = model->stacks.items[item->stack].caller;
    if (caller) {
        Pf__DebugAnnotation *annotation = annotate(&packed, ARG_CALLER);
        SET(annotation, string_value_iid, caller_iid(model, caller));
    }
    for (uint32_t left = args->present; left; left &= left - 1)
        add_arg(writer, &packed, __builtin_ctz(left), args->values[__builtin_ctz(left)]);
    put_event(writer, item->start_ns, event);
}

/* All the ends on a track are the same but for their times, so the rest is packed once. */
struct slice_end {
    uint8_t bytes[EVENT_PACKET_BYTES];
    size_t size;
};

static void pack_end(struct slice_end *end, uint64_t uuid)
{
    Pf__TrackEvent event = track_event(TRACK_EVENT_END, uuid);
    Pf__EventPacket packet = PF__EVENT_PACKET__INIT;
    SET(&packet, trusted_packet_sequence_id, SEQUENCE_MAIN);
    packet.track_event = &event;
    end->size = pf__event_packet__pack(&packet, end->bytes);
}

static void put_end(struct writer *writer, uint64_t time_ns, const struct slice_end *end)
{
    wire_put_numbered(sink_buffer(writer->sink, CHUNK_PACKETS), TRACE_PACKET, PACKET_TIMESTAMP,
                      time_ns, (struct wire_span){end->bytes, end->size});
}

/* An end closes whichever slice is open, and equal times keep the file's order. So each thread's
 * begins and ends go out exactly as they nest. Returns whether another thread's follow. */
static bool write_thread_events(struct sequence *sequence, struct timeline *timeline)
{
    struct writer *writer = sequence->writer;
    const struct model_event *event = &timeline->event;
    thread_id thread = event->thread;
    uint64_t uuid = track_uuid(writer->id_base, TRACK_THREAD, thread);
    struct slice_end end;
    pack_end(&end, uuid);
    VEC(uint64_t) ends = {0};
    bool more = true;
    for (; more && event->thread == thread; more = timeline_next(timeline)) {
        while (ends.count && *VEC_LAST(&ends) <= event->start_ns)
            put_end(writer, ends.items[--ends.count], &end);
        intern_event(sequence, event, timeline->args);
        write_start(writer, event, timeline->args, uuid);
        if (event->duration_ns >= 0)
            VEC_PUSH(&ends, model_event_end_ns(event));
    }
    while (ends.count)
        put_end(writer, ends.items[--ends.count], &end);
    VEC_FREE(&ends);
    return more;
}

void write_timeline(struct writer *writer, struct sequence *sequence)
{
    const struct model *model = writer->model;
    for (size_t index = 0; index < model->counters.count; index++) {
        Pf__TrackEvent event =
            track_event(TRACK_EVENT_COUNTER, track_uuid(writer->id_base, TRACK_COUNTER, index));
        const struct model_counter *counter = &model->counters.items[index];
        for (size_t i = 0; i < counter->points.count; i++) {
            SET(&event, double_counter_value, counter->points.items[i].value);
            put_event(writer, counter->points.items[i].time_ns, &event);
        }
    }
    intern_fixed_names(sequence);
    struct timeline timeline;
    timeline_open(&timeline, model);
    for (bool more = timeline_next(&timeline); more;)
        more = write_thread_events(sequence, &timeline);
    timeline_close(&timeline);
}
