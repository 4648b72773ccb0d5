/* Traces in memory, whole or forged, and a way to read them. */
#pragma once

#include "export/trace/perfetto.h"
#include "export/trace/writer.h"

/* The caller frees `data`. */
struct trace {
    char *data;
    size_t size;
};

struct trace trace_of(const struct model *model);

/* Writes the tables of `model` with an id base of 0, and then whatever `append` gives the sink. */
struct trace trace_forge(const struct model *model, void (*append)(struct sink *, const void *),
                         const void *context);
/* Appends an event of the main sequence, which need not be a valid TrackEvent. */
void trace_append_event(struct sink *sink, uint64_t time_ns, const void *event, size_t size);

/* A file without a name that holds the trace. The caller closes `fd`. */
struct stored_trace {
    int fd;
    char path[32];
};

struct stored_trace trace_store(struct trace trace);

/* Initialises the model, and calls perfetto_read on a file with these bytes. */
bool trace_read(struct trace trace, enum perfetto_parts parts, struct model *model,
                struct error *error);
