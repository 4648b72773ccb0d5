/* The model's totals, summed by file, by lock and by process. */
#pragma once

#include "export/model/measures.h"

/* Locks with one name count as one, whichever process they are in. */
typedef VEC(struct object_rollup {
    string_id name;
    bool is_address; /* as in struct tally */
    struct amounts sums;
}) object_list;

struct process_rollup {
    struct amounts of[SOURCES];
    struct amounts shared[SOURCES]; /* its part of what is in its group's `of` */
    uint32_t threads;
};

struct rollup {
    /* BY_FILE has the most bytes first, and BY_LOCK the most waiting. The others are empty. */
    object_list objects[SUM_BY_KINDS];
    struct process_rollup *processes; /* by process id; item 0 has the sums of all */
};

void rollup_build(const struct model *model, struct rollup *rollup);
void rollup_free(struct rollup *rollup);

/* Orders two of `struct object_rollup`, the one with the most time first. */
int rollup_compare_times(const void *left, const void *right);
