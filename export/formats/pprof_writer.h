/* A gzipped pprof profile. Strings, mappings, functions and locations go out at their first use. */
#pragma once

#include <stdio.h>

#include "export/model/model.h"

enum { PPROF_LABELS = 4 };

/* One without a key, or with an empty text, is left out. */
struct pprof_label {
    const char *key, *text;
};

/* Returns NULL without memory. */
struct pprof *pprof_open(const struct model *model, FILE *out);

/* Flushes, and returns 0 or a negative errno. */
int pprof_close(struct pprof *pprof);

/* Adds a value to every sample, so these come first. pprof shows the last by default. */
void pprof_put_type(struct pprof *pprof, const char *name, enum unit unit);
void pprof_put_default_type(struct pprof *pprof, const char *name);
void pprof_put_period(struct pprof *pprof, const char *name, enum unit unit, uint64_t period);
void pprof_put_times(struct pprof *pprof, uint64_t unix_ns, uint64_t duration_ns);
void pprof_put_comment(struct pprof *pprof, string_id text);

/* It takes PPROF_LABELS labels. */
void pprof_put_sample(struct pprof *pprof, stack_id stack, const struct pprof_label *given,
                      const int64_t *values);

/* The same for the same code in every profile, whatever its symbols. */
uint64_t pprof_address_of(const struct model *model, const struct model_frame *frame);
