/* The model's heap sites and call totals, summed by the place in the program that made them. Only
 * names decide what is a wrapper here, so that two runs agree. */
#pragma once

#include "export/analysis/blame.h"
#include "export/analysis/suppressions.h"

enum site_measure {
    /* Of heap sites. A peak is the sum of the site's shares in each process's peak. */
    SITE_PEAK_BYTES,
    SITE_LEAKED_BYTES,
    SITE_ALLOCATED_BYTES,
    SITE_TEMPORARY,
    SITE_ALLOCATIONS,
    SITE_PEAK_BLOCKS,
    SITE_LEAKED_BLOCKS,
    /* Of calls. */
    SITE_CALLS,
    SITE_BYTES,
    SITE_TIME_NS,
    SITE_LIVE,
    SITE_LIVE_PEAK,
    SITE_MEASURES,
};

struct site {
    frame_id frame, via;
    stack_id stack;         /* the heaviest */
    string_id call, object; /* of the heaviest, for calls */
    uint64_t values[SITE_MEASURES];
    bool estimated;
};

struct sites {
    VEC(struct site) list;
    uint64_t suppressed_bytes; /* left out of SITE_LEAKED_BYTES */
};

/* Lock sites are where the holders took the lock. `suppressions` may be NULL. */
struct sites sites_build(const struct program *program, const struct suppressions *suppressions,
                         enum category category, enum grouping grouping);

/* Sorts by a measure, largest first, and returns how many of the first `top` are not 0. */
size_t sites_rank(struct sites *sites, enum site_measure measure, size_t top);
