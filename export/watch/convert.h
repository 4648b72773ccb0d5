/* From a recording to a trace file. */
#pragma once

#include <stdio.h>

#include "export/analysis/findings.h"
#include "export/convert/read.h"

struct conversion {
    const char *path;       /* the trace's */
    const char *shown_path; /* how the summary names it, if differently */
    bool tree_ended;
    FILE *summary; /* may be NULL */
    bool program_chose_path;
    const struct scans *scans; /* may be NULL */
};

/* Returns 0 or a negative errno. `findings` may be NULL: they are then worked out if needed. */
int convert_write(const struct model *model, const struct findings *findings,
                  enum result_format format, FILE *out);

/* Sets errno too on failure. */
bool convert_save(const struct model *model, const struct findings *findings,
                  enum result_format format, const char *path, struct error *error);

/* A path that ends in .json gets Chrome's format. The summary is written even if the trace cannot
 * be. */
bool convert(struct recording_file *file, struct code *code, const struct conversion *conversion,
             struct error *error);

/* Where the recording wants its trace, or, if it is another user's, a name in the
 * current folder. */
char *convert_default_path(const struct recording_file *file);

/* Removes the file, if `path` still names it. */
void convert_remove_recording(const struct recording_file *file, const char *path);
