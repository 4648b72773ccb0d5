/* Threads that ended and were neither joined nor detached, and children that stay zombies. */
#include <math.h>

#include "export/analysis/base/analysis.h"
#include "export/analysis/base/service.h"
#include "export/base/units.h"

enum { MIN_UNREAPED_NS = 100 * MS };

/* A thread that is joining one of its threads will come to the others. In any other call, it has
 * had no chance to reap what has ended since. Returns up to when it had one. */
static uint64_t last_chance_ns(const struct analysis *analysis, const struct subject *subject,
                               const struct model_unreaped *unreaped)
{
    function_id starter = thread_entry_of(&analysis->program, unreaped->stack);
    uint64_t latest_ns = 0;
    bool is_blocked = false;
    VEC_EACH (row, &subject->blocked) {
        const struct model_blocked *call = *row;
        if (thread_entry_of(&analysis->program, call->stack) != starter)
            continue;
        is_blocked = true;
        if (!(unreaped->is_thread && call->holder && call->category == CATEGORY_WAIT))
            raise_to(&latest_ns, call->start_ns);
    }
    return is_blocked ? latest_ns : UINT64_MAX;
}

static bool piles_up(const struct analysis *analysis, const struct subject *subject,
                     const struct blame *blame, const struct culprit *culprit)
{
    uint64_t chance_ns = last_chance_ns(analysis, subject, culprit->worst->row), overdue = 0;
    uint64_t patience_ns = shortest_window_ns(subject->lifetime_ns);
    raise_to(&patience_ns, MIN_UNREAPED_NS);
    for (EACH_SUSPECT(suspect, blame, culprit)) {
        const struct model_unreaped *unreaped = suspect->row;
        if (unreaped->ended_ns < chance_ns &&
            time_between(unreaped->ended_ns, unreaped->seen_ns) >= patience_ns)
            overdue += unreaped->count;
    }
    return overdue >= MIN_PILE;
}

static void report(struct analysis *analysis, const struct subject *subject,
                   const struct blame *blame, const struct culprit *culprit)
{
    struct finding finding = {.kind = FINDING_UNREAPED,
                              .process = subject->id,
                              .amount = whole(culprit->weight),
                              .severity = pile_severity(culprit->weight),
                              .start_ns = UINT64_MAX,
                              .end_ns = subject->process->end_ns};
    finding_accuse(&finding, blame, culprit);
    uint64_t stack_bytes = 0;
    for (EACH_SUSPECT(suspect, blame, culprit)) {
        const struct model_unreaped *unreaped = suspect->row;
        stack_bytes += unreaped->stack_bytes;
        if (unreaped->count)
            lower_to(&finding.start_ns, unreaped->ended_ns);
    }
    struct place place = frame_place(analysis->model, finding.frame, culprit->worst->via);
    if (((const struct model_unreaped *)culprit->worst->row)->is_thread)
        analysis_add(analysis, finding,
                     "%s  %s threads ended without a join or detach; their stacks keep %s mapped",
                     place.text, COUNT(finding.amount), BYTES(stack_bytes));
    else
        analysis_add(analysis, finding, "%s  %s children ended without a wait, and stay zombies",
                     place.text, COUNT(finding.amount));
}

static void examine(struct analysis *analysis, const struct subject *subject, bool threads)
{
    struct blame blame = {.program = &analysis->program};
    VEC_EACH (row, &subject->unreaped)
        if ((*row)->is_thread == threads &&
            !analysis_ignores(analysis, FINDING_UNREAPED, (*row)->stack))
            VEC_PUSH(&blame.suspects,
                     (struct suspect){*row, (*row)->stack, .weight = (double)(*row)->count,
                                      .volume = (double)(*row)->endings});
    if (!blame.suspects.count)
        return;
    blame_assign(&blame);
    blame_group(&blame, BY_FUNCTION);
    VEC_EACH (culprit, &blame.culprits)
        if (piles_up(analysis, subject, &blame, culprit))
            report(analysis, subject, &blame, culprit);
    blame_free(&blame);
}

static void find_unreaped(struct analysis *analysis, const struct subject *subject)
{
    examine(analysis, subject, true);
    examine(analysis, subject, false);
}

const struct rule rule_unreaped = {
    .label = "UNREAPED",
    .unit = "count",
    .advice = "Join or detach each thread. Wait for each child, or ignore SIGCHLD.",
    .table = SOURCES,
    .examine_process = find_unreaped,
};
