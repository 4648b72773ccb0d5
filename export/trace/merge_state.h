/* What a merge knows of its traces, and what it has made of them so far. */
#pragma once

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
