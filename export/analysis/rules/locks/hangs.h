/* What the parts of the rule for deadlocks share. */
#pragma once

#include "export/analysis/analysis.h"

enum { MIN_STUCK_NS = 300 * MS, MAX_NAMED_THREADS = 4 };

/* Below a cycle, which is certain, and above any other kind. */
#define HANG_SEVERITY 0.99

static inline const struct model_process *process_of(const struct model *model, thread_id thread)
{
    return &model->processes.items[model->threads.items[thread].process];
}

static inline uint64_t waited_ns(const struct model *model, const struct model_blocked *call)
{
    return time_between(call->start_ns, process_of(model, call->thread)->end_ns);
}

/* Such as "wants table_lock" or "joins thread 12". The caller frees it. */
char *hang_describe_wish(const struct model *model, const struct model_blocked *call);

/* Adds the blocked thread's stack, with what it `does`. `locked_in` may be 0. */
void hang_add_stack(const struct model *model, struct finding *finding,
                    const struct model_blocked *call, const char *does, frame_id locked_in);

void hang_report_ended_holder(struct analysis *analysis, const struct model_blocked *waiter);

/* Reports it, and returns true, if the function that took the waiter's lock has returned without
 * unlocking. `holders` is the call that its thread is in now. */
bool hang_explain_forgotten_lock(struct analysis *analysis, const struct model_blocked *waiter,
                                 const struct model_blocked *holders);

/* Reports each process whose threads all wait for each other, unless it has a deadlock already. */
void hang_find_standstills(struct analysis *analysis);
