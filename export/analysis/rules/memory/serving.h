/* The part of a process's life between its start-up and its shutdown. */
#pragma once

#include "export/analysis/base/analysis.h"

struct serving {
    /* The first and the last of the waits and requests that it kept going back to. Without any, the
     * ends of its life; but the first is UINT64_MAX if it never got as far as serving. */
    uint64_t first_ns, last_ns;
    bool has_ended; /* by the process's own exit */
};

struct serving serving_of(const struct model *model, const struct subject *subject);

/* Whether memory that was gone by this time went in a final clean-up. */
static inline bool serving_was_over(const struct serving *serving, uint64_t time_ns)
{
    return serving->has_ended && serving->last_ns <= time_ns;
}
