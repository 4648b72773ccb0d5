/* One step of an attach: a thread is stopped at a safe point, does the step, and goes on. */
#pragma once

#include "export/attach/filters.h"
#include "export/attach/library.h"
#include "preload/format/attaching.h"

struct visit {
    struct target target;
    struct filters filters;
    struct attach_request request;
    const struct library *library; /* loaded if the process lacks it; may be NULL */
    uint64_t longest_pause_ns;
};

/* Looks at the process anew, as it is now. Close the target in any case. */
bool visit_survey(struct visit *visit, pid_t pid, struct error *error);

/* Looks for a safe point for a few seconds. */
bool visit_for(struct visit *visit, enum attach_step step, struct error *error);

/* ATTACH_JOIN, for a thread that runs. Like a signal handler, that needs no safe point. */
void visit_to_join(struct visit *visit, pid_t tid);
