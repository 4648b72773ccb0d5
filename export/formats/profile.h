/* The totals as weighted stacks: what a flame graph shows. */
#pragma once

#include "export/model/model.h"

enum profile {
    PROFILE_LEAKED,
    PROFILE_PEAK,
    PROFILE_ALLOCATED,
    PROFILE_LOCK,
    PROFILE_WAIT,
    PROFILE_IO,
    PROFILE_KINDS,
};

extern const struct profile_spec {
    const char *name;
    const char *counted, *unit; /* what a sample's `count` and `weight` are */
    const char *object;         /* what its `object` is, if it has one */
} profile_specs[PROFILE_KINDS];

struct profile_sample {
    process_id process;
    stack_id stack;
    string_id object;
    uint64_t count, weight;
};

typedef VEC(struct profile_sample) profile_samples;

/* Returns the samples that have a weight. The caller frees them. */
profile_samples profile_collect(const struct model *model, enum profile profile);

/* The total's weight in a profile of calls: 0 if it has no part in it. */
uint64_t profile_call_weight(enum profile profile, const struct model_call_total *total);
