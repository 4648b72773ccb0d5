/* The trace that a command works on. */
#pragma once

#include "export/trace/perfetto.h"

/* These return a path for the caller to free, or NULL. */
char *newest_file(const char *const *folders, size_t count, const char *ending,
                  struct error *error);
/* `given`, or if that is NULL, the newest trace in the current folder. */
char *trace_path(const char *given, struct error *error);

/* Initialises the model, reads the trace and applies the symbol flags. The model needs model_free
 * only on success. */
bool trace_load(const char *path, enum perfetto_parts parts, struct model *model,
                struct error *error);
