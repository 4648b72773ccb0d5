/* Several traces as one, on one clock. Only one of them is in memory at a time. */
#pragma once

#include <stdio.h>

#include "export/base/error.h"
#include "export/model/model.h"

struct merge_input {
    const char *path;
    size_t given; /* its place on the command line */
    int32_t rank;
    struct model_run run;
    uint64_t shift_ns; /* onto the merged clock */
    bool damaged;
    uint32_t process_base, thread_base, counter_base; /* add to an id to get the merged one */
    size_t threads, counters;
};

struct merge {
    struct model model; /* the totals of all */
    VEC(struct merge_input) inputs;
    struct map timeline_ids; /* the pids and tids that are taken */
    uint32_t invented_ids, flows;
};

/* Reads the traces, whose paths must last, and sums them up. Call merge_free either way. */
bool merge_prepare(struct merge *merge, char *const *paths, size_t count, struct error *error);

/* Reads each timeline again, and writes the merged trace. Returns false if an input has changed;
 * otherwise `status` is 0, or the negative errno of a failed write. */
bool merge_write(struct merge *merge, FILE *out, int *status, struct error *error);

void merge_free(struct merge *merge);
