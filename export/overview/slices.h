/* The Overview at the top of a timeline: what is wrong, who ran when, and what the end waited for.
 * It is worked out whenever a timeline is written and never read back, so it follows a merge and
 * new names. */
#pragma once

#include "export/analysis/findings.h"

#define OVERVIEW_NAME "Overview"

enum { OVERVIEW_FINDINGS, OVERVIEW_PROCESSES, OVERVIEW_PATH, OVERVIEW_TRACKS };
enum { OVERVIEW_ARGS = 8 };

struct overview_slice {
    uint64_t start_ns, end_ns;
    uint32_t lane; /* the slices of one lane do not overlap */
    char *name;
    stack_id stack; /* may be 0 */
    uint32_t arg_count;
    struct overview_arg {
        const char *name, *text; /* no text for a number */
        int64_t number;
    } args[OVERVIEW_ARGS];
};

struct overview_track {
    const char *name, *category, *description;
    uint32_t lanes;
    VEC(struct overview_slice) slices; /* by start */
};

/* The args point into the model and the findings. */
void overview_tracks_build(const struct model *model, const struct findings *findings,
                           struct overview_track tracks[OVERVIEW_TRACKS]);
void overview_tracks_free(struct overview_track tracks[OVERVIEW_TRACKS]);

/* The process to look at first: that of the most serious fault, or else the busiest. May be 0. */
process_id overview_main_process(const struct model *model, const struct findings *findings);
