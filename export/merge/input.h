/* One trace of a merge, and how its ids and times become the merged model's. */
#pragma once

#include "export/merge/merge.h"

struct translation {
    struct merge *merge;
    const struct merge_input *input;
    struct model *from;
    string_id *strings;
    stack_id *stacks;
};

/* Adds the strings and stacks of `from` to the merged model, unless it has them. */
struct translation translation_open(struct merge *merge, const struct merge_input *input,
                                    struct model *from);
void translation_close(struct translation *translation);

static inline uint64_t translate_time(const struct translation *translation, uint64_t time_ns)
{
    uint64_t shifted_ns;
    return __builtin_add_overflow(time_ns, translation->input->shift_ns, &shifted_ns) ? UINT64_MAX
                                                                                      : shifted_ns;
}

static inline process_id translate_process(const struct translation *translation, process_id id)
{
    return id ? translation->input->process_base + id : 0;
}

static inline thread_id translate_thread(const struct translation *translation, thread_id id)
{
    return id ? translation->input->thread_base + id : 0;
}

/* Appends all but the events and the counters' points. */
void merge_totals(const struct translation *translation);

/* Appends the first event of each thread, and the first point of each counter. */
void merge_timeline_starts(const struct translation *translation);

/* Moves the events and points to the merged model, which must have none. */
void merge_timeline(const struct translation *translation);
