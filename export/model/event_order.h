/* The order of a thread's events, and how its slices are made to nest. */
#pragma once

#include "export/model/model.h"

/* Of events that start together, the one with the highest rank encloses the others. */
static inline int64_t event_nesting_rank(const struct model_event *event)
{
    return event->duration_ns == DURATION_UNFINISHED ? INT64_MAX : event->duration_ns;
}

static inline bool event_comes_before(const struct model_event *a, const struct model_event *b)
{
    if (a->start_ns != b->start_ns)
        return a->start_ns < b->start_ns;
    return event_nesting_rank(a) > event_nesting_rank(b);
}

/* A zeroed one has seen no event. Free `ends`. */
struct open_slices {
    thread_id thread;
    VEC(uint64_t) ends;
};

/* Ends a slice no later than the one that it starts in. Give it all events, in order. */
static inline void open_slices_trim(struct open_slices *open, struct model_event *event)
{
    if (event->duration_ns == DURATION_INSTANT)
        return;
    if (open->thread != event->thread)
        open->ends.count = 0;
    open->thread = event->thread;
    while (open->ends.count && *VEC_LAST(&open->ends) <= event->start_ns)
        open->ends.count--;
    uint64_t end_ns = model_event_end_ns(event);
    if (open->ends.count && end_ns > *VEC_LAST(&open->ends)) {
        end_ns = *VEC_LAST(&open->ends);
        event->duration_ns = (int64_t)(end_ns - event->start_ns);
    }
    VEC_PUSH(&open->ends, end_ns);
}
