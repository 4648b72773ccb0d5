/* Names for processes that are short enough for a slice, and still tell them apart. */
#pragma once

#include "export/model/model.h"

/* Start with only `model`. The rest is worked out when the first long command line is met. */
struct labels {
    const struct model *model;
    bool has_counted;
    struct map lines; /* by program: how many different command lines it was run with */
    struct map words; /* by program and word, or a word's base name: how many of those have it */
    struct map files; /* by base name: a bit each for whether the run read and wrote such a file */
};

/* The process's title, or else its program's base name and its arguments. Of too many arguments,
 * "..." stands for those that say least. The caller frees it. */
char *labels_name(struct labels *labels, process_id id);

void labels_free(struct labels *labels);
