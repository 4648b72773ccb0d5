/* What the parts of the rule for deadlocks share. */
#pragma once

#include "export/analysis/base/analysis.h"

enum { MIN_STUCK_NS = 300 * MS };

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

/* Says in the message what the thread whose stack was added last does, unless it names enough
 * threads already. `opening` comes before the first. */
void hang_add_clause(struct finding *finding, const char *opening, const char *place,
                     const char *does);
