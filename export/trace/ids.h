/* The numbers in a trace that the writer and the reader agree on. */
#pragma once

#include "export/model/model.h"

/* Only a trace with groups has the latest version: an older reader would take one for a process. */
enum { FORMAT_VERSION = 2, FORMAT_VERSION_WITHOUT_GROUPS = 1, FORMAT_REVISION = 2 };

/* Fields that are framed by hand, so that a large message is never in memory as a whole. */
enum { TRACE_PACKET = 1 };
enum {
    PACKET_TIMESTAMP = 8,
    PACKET_INTERNED_DATA = 12,
    PACKET_COMPRESSED = 50,
    PACKET_EMBEDDED = 4242
};

/* Perfetto's TrackEvent.Type. */
enum event_type {
    TRACK_EVENT_BEGIN = 1,
    TRACK_EVENT_END,
    TRACK_EVENT_INSTANT,
    TRACK_EVENT_COUNTER
};

/* Interned data belongs to one sequence. All processes share the main one, so that a stack is
 * written once; each flame graph needs its own, which names its source. */
enum sequence_id {
    SEQUENCE_MAIN = 1,
    SEQUENCE_FIRST_FLAME_GRAPH,
    SEQUENCE_SAMPLES = 64,
    SEQUENCE_OVERVIEW
};

/* Iids start at 1. Those of frames and stacks are their ids. Those of strings, modules, categories
 * and args, which can be 0, are one more. */
static inline uint64_t iid_of(uint64_t id)
{
    return id + 1;
}

/* A category that the program named has this id plus its string's. */
enum { NAMED_CATEGORIES = 256 };

/* `caller` is written like an arg that follows the model's own. */
enum { ARG_CALLER = ARG_KINDS };

/* Its values follow the model's strings. */
static inline uint64_t caller_iid(const struct model *model, frame_id frame)
{
    return iid_of(model->strings.count + frame);
}

enum track_kind { TRACK_OVERVIEW, TRACK_PROCESS, TRACK_THREAD, TRACK_COUNTER, TRACK_KINDS };

/* `index` is a place in the model's array of that kind. The Overview's count from 1. */
static inline uint64_t track_uuid(uint64_t id_base, enum track_kind kind, uint64_t index)
{
    return id_base + index * TRACK_KINDS + kind;
}
