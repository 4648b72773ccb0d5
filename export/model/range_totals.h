/* Adds up what the timeline has of a stretch of the run. A call that lies across an edge counts
 * once, with only the time inside. */
#pragma once

#include "export/model/model.h"

void range_totals_add(struct totals *totals, struct model *model, uint64_t start_ns,
                      uint64_t end_ns);

/* Whether any of it lies in the stretch. */
bool range_has_event(const struct model *model, const struct model_event *event, uint64_t start_ns,
                     uint64_t end_ns);
