/* What small-io and reopen share: system calls that a buffer, or an open file, would have saved. */
#pragma once

#include "export/analysis/analysis.h"

struct waste {
    enum finding_kind kind;
    enum action action;
    bool (*is_wasteful)(const struct analysis *analysis, const struct model_call_total *total);
    uint64_t min_calls;
    /* Is given each function whose wasteful calls are that many, and take time. */
    void (*judge)(struct analysis *analysis, const struct subject *subject,
                  const struct blame *blame, const struct culprit *culprit);
};

void find_waste(struct analysis *analysis, const struct subject *subject, struct waste waste);
