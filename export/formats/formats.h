/* The model in other tools' formats. Each writer flushes, and returns 0 or a negative errno. */
#pragma once

#include <errno.h>
#include <stdio.h>

#include "export/analysis/findings.h"
#include "export/model/measures.h"

/* Chrome's trace event JSON. Only this format needs the timeline. */
int formats_write_chrome(const struct model *model, FILE *out);
int formats_write_chrome_with(const struct model *model, const struct findings *findings,
                              FILE *out);

/* Each process's heap statistics, as JSON. */
int formats_write_memory(const struct model *model, FILE *out);

/* A gzipped pprof profile. */
int formats_write_pprof(const struct model *model, const struct measure *measure, FILE *out);

/* Folded stacks: one line for each, in order. */
int formats_write_folded(const struct model *model, const struct measure *measure, FILE *out);

/* How each writer ends. */
static inline int formats_flush(FILE *out)
{
    if (!fflush(out) && !ferror(out))
        return 0;
    return errno ? -errno : -EIO;
}
