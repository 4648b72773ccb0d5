/* The Overview: a folder that belongs to no process, which Perfetto puts first. Each lane is a
 * track of its own, and tracks with one name are drawn as one. */
#include "export/overview/slices.h"
#include "export/trace/sequence.h"

enum { PF_EXPLICIT_ORDER = 3 };

/* The sequence has one numbering for all of its texts. */
struct overview_writer {
    struct sequence sequence;
    struct map iids; /* by a text's address, where that lasts */
    uint32_t texts;
    uint64_t folder_uuid, tracks;
};

static uint64_t intern(struct overview_writer *overview, enum interned kind, const char *text)
{
    uint32_t *iid = map_slot(&overview->iids, (uintptr_t)text);
    *iid = *iid ? *iid : ++overview->texts;
    sequence_intern_text(&overview->sequence, kind, *iid, text);
    return *iid;
}

static void intern_slice(struct overview_writer *overview, const struct overview_slice *slice)
{
    intern(overview, INTERNED_EVENT_NAME, slice->name);
    if (slice->stack)
        sequence_intern_stack(&overview->sequence, slice->stack);
    for (const struct overview_arg *arg = slice->args; arg < slice->args + slice->arg_count;
         arg++) {
        intern(overview, INTERNED_ARG_NAME, arg->name);
        if (arg->text)
            intern(overview, INTERNED_ARG_VALUE, arg->text);
    }
}

static void put_event(struct overview_writer *overview, enum event_type type, uint64_t uuid,
                      uint64_t time_ns, Pf__TrackEvent event)
{
    SET(&event, type, type);
    SET(&event, track_uuid, uuid);
    Pf__TracePacket packet = PF__TRACE_PACKET__INIT;
    packet.track_event = &event;
    writer_put_packet(overview->sequence.writer, SEQUENCE_OVERVIEW, time_ns, &packet);
}

static void write_slice(struct overview_writer *overview, uint64_t uuid, uint64_t category_iid,
                        const struct overview_slice *slice)
{
    Pf__DebugAnnotation annotations[OVERVIEW_ARGS], *pointers[OVERVIEW_ARGS];
    for (uint32_t i = 0; i < slice->arg_count; i++) {
        const struct overview_arg *arg = &slice->args[i];
        pf__debug_annotation__init(pointers[i] = &annotations[i]);
        SET(pointers[i], name_iid, intern(overview, INTERNED_ARG_NAME, arg->name));
        if (arg->text)
            SET(pointers[i], string_value_iid, intern(overview, INTERNED_ARG_VALUE, arg->text));
        else
            SET(pointers[i], int_value, arg->number);
    }
    Pf__TrackEvent begin = PF__TRACK_EVENT__INIT, end = begin;
    SET(&begin, name_iid, intern(overview, INTERNED_EVENT_NAME, slice->name));
    begin.n_category_iids = 1;
    begin.category_iids = &category_iid;
    begin.n_debug_annotations = slice->arg_count;
    begin.debug_annotations = pointers;
    if (slice->stack)
        SET(&begin, callstack_iid, slice->stack);
    put_event(overview, TRACK_EVENT_BEGIN, uuid, slice->start_ns, begin);
    put_event(overview, TRACK_EVENT_END, uuid, slice->end_ns, end);
}

/* Returns its uuid. */
static uint64_t declare(struct overview_writer *overview, const char *name, const char *description,
                        Pf__TrackDescriptor track)
{
    struct writer *writer = overview->sequence.writer;
    track.uuid = track_uuid(writer->id_base, TRACK_OVERVIEW, ++overview->tracks);
    track.name = (char *)name;
    track.description = (char *)description;
    Pf__TracePacket packet = PF__TRACE_PACKET__INIT;
    packet.track_descriptor = &track;
    writer_put_packet(writer, SEQUENCE_OVERVIEW, writer->model->run.start_ns, &packet);
    return track.uuid;
}

static void write_track(struct overview_writer *overview, const struct overview_track *track,
                        int rank)
{
    uint64_t first_lane = overview->tracks + 1;
    Pf__TrackDescriptor lane = PF__TRACK_DESCRIPTOR__INIT;
    SET(&lane, parent_uuid, overview->folder_uuid);
    SET(&lane, sibling_order_rank, rank);
    for (uint32_t i = 0; i < track->lanes; i++)
        declare(overview, track->name, track->description, lane);
    uint64_t category_iid = intern(overview, INTERNED_CATEGORY, track->category);
    VEC_EACH (slice, &track->slices)
        intern_slice(overview, slice);
    sequence_flush(&overview->sequence);
    uint64_t id_base = overview->sequence.writer->id_base;
    VEC_EACH (slice, &track->slices)
        write_slice(overview, track_uuid(id_base, TRACK_OVERVIEW, first_lane + slice->lane),
                    category_iid, slice);
}

void write_overview(struct writer *writer, const struct findings *findings)
{
    struct overview_track tracks[OVERVIEW_TRACKS];
    overview_tracks_build(writer->model, findings, tracks);
    struct overview_writer overview = {0};
    sequence_open(&overview.sequence, writer, SEQUENCE_OVERVIEW, NULL);
    Pf__TrackDescriptor folder = PF__TRACK_DESCRIPTOR__INIT;
    SET(&folder, child_ordering, PF_EXPLICIT_ORDER);
    overview.folder_uuid =
        declare(&overview, OVERVIEW_NAME,
                findings->list.count ? "Start here: what is wrong, and which process ran when."
                                     : "Which process ran when. libtrace found no fault.",
                folder);
    for (int track = 0; track < OVERVIEW_TRACKS; track++)
        write_track(&overview, &tracks[track], track + 1);
    sequence_free(&overview.sequence);
    map_free(&overview.iids);
    overview_tracks_free(tracks);
}
