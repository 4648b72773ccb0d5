/* The trace file as a series of compressed chunks, between a header and a trailer. A second thread
 * shares the compressing once there is enough of it; the bytes are the same either way. */
#pragma once

#include <stdio.h>

#include "export/trace/wire.h"

enum chunk_kind {
    CHUNK_TABLES,  /* fields of totals.Tables */
    CHUNK_PACKETS, /* fields of pf.Trace */
};

struct sink *sink_open(FILE *out, uint32_t format_version);

/* Returns where to append one whole field, of at most about 200 KiB. Valid until the next call. */
wire_buffer *sink_buffer(struct sink *sink, enum chunk_kind kind);

/* Writes the rest, flushes `out` and frees the sink. Returns 0 or the first negative errno. */
int sink_close(struct sink *sink);
