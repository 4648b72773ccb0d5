/* What the parts of the Perfetto reader share. Nothing in a file is trusted. */
#pragma once

#include "export/trace/codec.h"
#include "export/trace/ids.h"
#include "export/trace/perfetto.h"

enum { ARG_UNKNOWN = UINT8_MAX };

struct trace_reader {
    struct model *model;
    enum perfetto_parts parts;
    uint64_t budget_bytes; /* what may still be unpacked and added to the model */

    /* The table whose rows are being read. */
    uint64_t table_number;
    bool (*read_row)(struct trace_reader *reader,
                     struct wire_span row); /* NULL for a later release's */
    const struct model_table *table;
    struct codec codec;

    /* From the tables, for the timeline. */
    bool has_all_tables;
    uint32_t revision;
    size_t string_count;
    uint64_t id_base;
    VEC(uint8_t) args; /* an enum arg, or ARG_UNKNOWN, for each of the file's arg names */

    /* The thread whose events are being read. */
    thread_id thread;
    uint64_t time_ns;
    VEC(size_t) open_slices; /* places in `events`, or SIZE_MAX for one that was skipped */
};

/* Returns false if the file has grown out of all proportion to its size. */
static inline bool reader_spend(struct trace_reader *reader, uint64_t bytes)
{
    if (bytes > reader->budget_bytes)
        return false;
    reader->budget_bytes -= bytes;
    return true;
}

/* These add one field of a chunk to the model. They return false, having added nothing invalid, if
 * it is damaged. What a later release added is skipped. */
bool read_table_row(struct trace_reader *reader, uint64_t table, struct wire_span row);
bool read_timeline_packet(struct trace_reader *reader, struct wire_span packet);

/* After damage: ends the open slices at the last time read, so that they do not look like hangs. */
void read_timeline_abandon(struct trace_reader *reader);
