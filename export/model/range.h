/* A model that is narrowed to a stretch of time, whose totals are made anew from the timeline. */
#pragma once

#include "export/model/model.h"

/* Counted from the run's start. The whole run is from 0 to UINT64_MAX. */
struct range {
    uint64_t from_ns, to_ns;
    int32_t pid; /* whose critical path is wanted; 0 for the root's */
};

/* The model must have its timeline, and the range must start within the run. Adds a note for each
 * kind of thing that is missing; `narrowed` then has the span, and no tag. */
void model_narrow_to_range(struct model *model, struct range range);

static inline bool model_is_range(const struct model *model)
{
    return model->narrowed && !model->narrowed->tag;
}
