/* Which processes a report is about. */
#pragma once

#include "export/model/range.h"

/* `pid` is 0 for all. A range of time leaves out those that did not live in it. */
static inline bool report_covers(const struct model *model, int32_t pid, process_id process)
{
    const struct model_process *item = &model->processes.items[process];
    return (!pid || item->pid == pid) && (item->end_ns > item->start_ns || !model_is_range(model));
}
