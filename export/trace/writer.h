/* What the parts of the Perfetto writer share. */
#pragma once

#include "export/model/model.h"
#include "export/trace/ids.h"
#include "export/trace/sink.h"
#include "export/trace/trace.pb-c.h"

/* When a pid means one process to Perfetto, which looks it up at a packet's time. */
struct tenure {
    uint64_t first_ns, last_ns;
};

struct writer {
    const struct model *model;
    struct sink *sink;
    uint64_t id_base;       /* keeps this run's tracks and flows apart from another trace's */
    uint64_t *frame_pcs;    /* by frame: its rel_pc, which no other frame of its module has */
    struct tenure *tenures; /* by process; set by write_tracks */
};

/* Sets an optional field of a proto2 message. */
#define SET(message, field, value) ((message)->has_##field = true, (message)->field = (value))

/* protobuf-c declares strings as writable, but packing only reads them. */
static inline char *writer_text(const struct writer *writer, string_id id)
{
    return (char *)model_string(writer->model, id);
}

static inline uint64_t clamp_ns(uint64_t time_ns, uint64_t first_ns, uint64_t last_ns)
{
    return time_ns < first_ns ? first_ns : time_ns > last_ns ? last_ns : time_ns;
}

static inline void writer_put_packet(struct writer *writer, uint32_t sequence_id, uint64_t time_ns,
                                     Pf__TracePacket *packet)
{
    SET(packet, timestamp, time_ns);
    SET(packet, trusted_packet_sequence_id, sequence_id);
    wire_put_message(sink_buffer(writer->sink, CHUNK_PACKETS), TRACE_PACKET, &packet->base);
}

struct findings;
struct sequence;

/* The parts of a trace, in the order that they must be written. */
void write_totals(struct writer *writer);
void write_preamble(struct writer *writer);
void write_tracks(struct writer *writer);
void write_heap_profiles(struct writer *writer, struct sequence *sequence);
void write_overview(struct writer *writer, const struct findings *findings);
void write_flame_graphs(struct writer *writer);
void write_samples(struct writer *writer);
void write_timeline(struct writer *writer, struct sequence *sequence);

/* Covers the frames interned so far. Each must be in a heap dump no later than `time_ns`: to v47,
 * a line for any other frame is an import error. */
void write_source_lines(struct writer *writer, const struct sequence *sequence, uint64_t time_ns);
