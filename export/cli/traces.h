/* The trace that a command works on. */
#pragma once

#include "export/perfetto/perfetto.h"

/* Returns a copy of `given`, or if that is NULL, the newest file with this ending in the folder. */
char *newest_file_unless(const char *given, const char *folder, const char *ending,
                         struct error *error);

/* Initialises the model and reads the trace, by default the newest in the current folder. It
 * applies the symbol flags. The model needs model_free only on success. */
bool trace_load(const char *given, enum perfetto_parts parts, struct model *model,
                struct error *error);
