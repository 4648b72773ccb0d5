/* Reads a finished model's events in the order of model_sort_events, packed or not. */
#pragma once

#include "export/model/event_order.h"

struct timeline {
    /* The latest event. They last until the next call. */
    struct model_event event;
    const struct args *args;

    const struct model *model;
    size_t plain_done;
    struct args plain_args;
    struct batch_reader *readers;
    VEC(struct batch_reader *) heap; /* those that have not ended; the first has the latest event */
    struct open_slices open;
};

void timeline_open(struct timeline *timeline, const struct model *model);
/* Returns false at the end. */
bool timeline_next(struct timeline *timeline);
void timeline_close(struct timeline *timeline);

/* Lowers each thread's time to that of its first event. */
void timeline_lower_to_first_events(const struct model *model, uint64_t *times_ns);
