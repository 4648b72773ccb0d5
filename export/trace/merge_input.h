/* One trace of a merge, and how its ids and times become the merged model's. */
#pragma once

#include "export/trace/merge_state.h"

struct translation {
    struct merge *merge;
    const struct merge_input *input;
    struct model *from;
    struct remapping remapping;
};

/* Adds the strings and stacks of `from` to the merged model, unless it has them. The caller
 * frees the remapping. */
struct translation translation_open(struct merge *merge, const struct merge_input *input,
                                    struct model *from);

/* Appends all but the events and the counters' points. */
void merge_totals(const struct translation *translation);

/* Appends the first event of each thread, and the first point of each counter, or all points of
 * those that the findings are judged by. */
void merge_timeline_starts(const struct translation *translation);

/* Moves the events and points to the merged model, which must have none. */
void merge_timeline(const struct translation *translation);
