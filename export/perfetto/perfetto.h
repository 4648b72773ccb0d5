/* Perfetto traces, to and from the model. */
#pragma once

#include <stdio.h>

#include "export/base/error.h"
#include "export/model/model.h"

/* Writes the timeline, the flame graphs and the embedded totals. Returns 0 or a negative errno. */
int perfetto_write(const struct model *model, FILE *out);

enum perfetto_parts {
    PERFETTO_TOTALS,     /* all but events and counters, without unpacking those */
    PERFETTO_EVERYTHING, /* the model as it was written */
};

/* Reads a trace that libtrace wrote into a model fresh from model_init. Of a damaged one it reads
 * what it can and sets `run.partial`; a foreign or newer one is an error. */
bool perfetto_read(const char *path, enum perfetto_parts parts, struct model *model,
                   struct error *error);
