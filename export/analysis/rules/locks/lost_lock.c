#include "export/analysis/rules/locks/lost_lock.h"

#include "export/analysis/rules/locks/hangs.h"
#include "export/analysis/rules/locks/parking.h"
#include "export/base/units.h"
#include "symbolize/base/memory.h"

/* Where the holder is in a call for the first time, a wrapper may have locked for it. */
enum { MIN_FIRST_IDLE_NS = SECOND };

/* The depth of the function that took the lock, looking through wrappers as far as the stack is
 * known. */
static uint32_t taker_depth(const struct program *program, stack_id taken)
{
    uint32_t depth = program_first_own(program, taken), next;
    while (depth != NO_DEPTH &&
           program_name_class(program, stack_frame(program->model, taken, depth)) == NAME_LOCK &&
           (next = program_next_own(program, taken, depth)) != NO_DEPTH)
        depth = next;
    return depth;
}

static bool is_ignored(const struct analysis *analysis, const struct model_blocked *waiter)
{
    return analysis_ignores(analysis, FINDING_DEADLOCK, waiter->stack) ||
           (waiter->holder_stack &&
            analysis_ignores(analysis, FINDING_DEADLOCK, waiter->holder_stack));
}

static struct finding start_finding(const struct model *model, const struct model_blocked *waiter,
                                    frame_id frame)
{
    struct finding finding = {.kind = FINDING_DEADLOCK,
                              .process = model->threads.items[waiter->thread].process,
                              .frame = frame,
                              .amount = 1,
                              .severity = HANG_SEVERITY};
    if (waiter->holder_stack)
        VEC_PUSH(&finding.stacks,
                 (struct finding_stack){waiter->holder_stack,
                                        xasprintf("thread %d locked %s here",
                                                  model->threads.items[waiter->holder].tid,
                                                  model_string(model, waiter->object))});
    char *wish = hang_describe_wish(model, waiter);
    hang_add_stack(model, &finding, waiter, wish, 0);
    free(wish);
    return finding;
}

void lost_lock_report_ended_holder(struct analysis *analysis, const struct model_blocked *waiter)
{
    const struct model *model = analysis->model;
    const struct program *program = &analysis->program;
    if (is_ignored(analysis, waiter))
        return;
    const struct model_process *process = process_of(model, waiter->holder);
    bool is_process = process != process_of(model, waiter->thread) && process->end != END_RUNNING &&
                      process->end_ns < process_of(model, waiter->thread)->end_ns;
    frame_id taker = stack_frame(model, waiter->holder_stack,
                                 taker_depth(program, waiter->holder_stack)),
             victim = program_own_frame(program, waiter->stack);
    analysis_add(analysis, start_finding(model, waiter, taker ? taker : victim),
                 "%s wants %s, which %s %d left locked when it ended%s%s", PLACE(model, victim, 0),
                 model_string(model, waiter->object), is_process ? "process" : "thread",
                 is_process ? process->pid : model->threads.items[waiter->holder].tid,
                 taker ? "; it locked in " : "", taker ? PLACE(model, taker, 0) : "");
}

/* A wrapper returns with the lock too. But what its caller then does, it does under the lock every
 * time; and waiters come through the same wrapper. */
static bool was_forgotten(const struct program *program, frame_id taker,
                          const struct model_blocked *waiter, const struct model_blocked *holders)
{
    const struct model *model = program->model;
    if (!(waiter->facts & HOLDER_CALL_IS_NEW) || holders->category == CATEGORY_LOCK ||
        !program_has_returned(program, taker, holders->stack))
        return false;
    return waiter->facts & HOLDER_WENT_BACK ||
           (holders->category == CATEGORY_WAIT && waited_ns(model, waiter) >= MIN_FIRST_IDLE_NS &&
            !(model->frames.items[taker].flags & FRAME_UNNAMED) &&
            program_name_class(program, taker) != NAME_LOCK &&
            program_find(program, waiter->stack, taker) == NO_DEPTH);
}

bool lost_lock_explain_forgotten(struct analysis *analysis, const struct model_blocked *waiter,
                                 const struct model_blocked *holders)
{
    const struct model *model = analysis->model;
    const struct program *program = &analysis->program;
    frame_id taker =
        stack_frame(model, waiter->holder_stack, taker_depth(program, waiter->holder_stack));
    if (!was_forgotten(program, taker, waiter, holders))
        return false;
    if (is_ignored(analysis, waiter) ||
        lock_parks_thread(program, model->threads.items[waiter->thread].process, waiter->object) ||
        analysis_ignores(analysis, FINDING_DEADLOCK, holders->stack))
        return true;
    struct finding finding = start_finding(model, waiter, taker);
    char *wish = hang_describe_wish(model, holders);
    hang_add_stack(model, &finding, holders, wish, 0);
    finding.amount = 2;
    analysis_add(analysis, finding, "%s returned with %s held; %s wants it, while %s %s",
                 PLACE(model, taker, 0), model_string(model, waiter->object),
                 PLACE(model, program_own_frame(program, waiter->stack), 0),
                 PLACE(model, program_own_frame(program, holders->stack), 0), wish);
    free(wish);
    return true;
}
