/* Perfetto traces, to and from the model. */
#pragma once

#include <stdio.h>

#include "export/analysis/findings.h"
#include "export/base/error.h"

/* Writes the Overview, the timeline, the flame graphs and the embedded totals. Returns 0 or a
 * negative errno. The second is for a caller that has the findings already. */
int perfetto_write(const struct model *model, FILE *out);
int perfetto_write_with(const struct model *model, const struct findings *findings, FILE *out);

/* The same in steps, for a timeline that is never in memory as a whole. perfetto_begin writes all
 * but the timeline, of which it needs only each thread's first event and each counter's first
 * point. perfetto_append writes the events and points that the model holds at the time: those of
 * later threads than before. The model's tables must not change until perfetto_end. */
struct perfetto_stream *perfetto_begin(const struct model *model, const struct findings *findings,
                                       FILE *out);
void perfetto_append(struct perfetto_stream *stream);
int perfetto_end(struct perfetto_stream *stream);

enum perfetto_parts {
    PERFETTO_TOTALS,     /* all but events and counters, without unpacking those */
    PERFETTO_EVERYTHING, /* the model as it was written */
};

/* Reads a trace that libtrace wrote into a model fresh from model_init. Of a damaged one it reads
 * what it can and sets `run.partial`; a foreign or newer one is an error. */
bool perfetto_read(const char *path, enum perfetto_parts parts, struct model *model,
                   struct error *error);
