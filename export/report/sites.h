/* The model's totals, summed by the place in the program that made them. No caller is
 * guilty or innocent here, so only allocators and constructors are looked through. */
#pragma once

#include "export/analysis/base/suppressions.h"
#include "export/analysis/blame/samples.h"
#include "export/model/measures.h"

struct site {
    frame_id frame, via;
    stack_id stack;         /* the heaviest, over all processes */
    string_id call, object; /* of the heaviest, for calls */
    bool object_is_address;
    struct amounts sums;
    string_id function;              /* its name, or 0 for that of its frame */
    struct neighbour inside, caller; /* of CPU samples */
};

struct sites {
    VEC(struct site) list;
    uint64_t suppressed_bytes; /* left out of `leaked_bytes` */
};

/* Lock sites are where the holders took the lock. `suppressions` may be NULL. */
struct sites sites_build(const struct program *program, const struct suppressions *suppressions,
                         enum source source, enum grouping grouping);

static inline string_id site_function(const struct model *model, const struct site *site)
{
    return site->function ? site->function : model->frames.items[site->frame].function;
}

/* As frame_place. */
struct place site_place(const struct model *model, const struct site *site, frame_id via);

/* For the last column of a ranking. The caller frees it. */
char *site_describe(const struct model *model, enum source source, const struct site *site);

/* Sorts by a weight, largest first, and returns how many of the first `top` are not 0. */
size_t sites_rank(struct sites *sites, const struct amount *weight, size_t top);
