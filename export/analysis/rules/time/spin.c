/* A loop that keeps a core busy with calls that achieve nothing. */
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "export/analysis/base/analysis.h"
#include "export/analysis/base/service.h"
#include "export/base/units.h"
#include "symbolize/base/memory.h"

enum {
    MIN_SPIN_NS = 200 * MS,
    /* Of computing for each call. A job may look for news between pieces of its work, and find
     * none. It has less of an excuse if there is news each time, and it does nothing about that. */
    MAX_TURN_NS = 25000,
    MAX_PROMPTED_TURN_NS = 500000,
};

static bool is_prompted(const struct model_spin *spin)
{
    return spin->prompted_calls > spin->calls / 2;
}

static bool is_spin(const struct model_spin *spin)
{
    uint64_t turn_ns = is_prompted(spin) ? MAX_PROMPTED_TURN_NS : MAX_TURN_NS;
    return spin->running_ns >= MIN_SPIN_NS && spin->running_ns / turn_ns <= spin->calls;
}

/* These loops poll without waiting only while a callback is ready to run. */
static bool has_callbacks_ready(const struct model *model, const struct model_spin *spin)
{
    if (spin->error)
        return false;
    for (uint32_t depth = 0; stack_frame(model, spin->stack, depth); depth++) {
        const char *name = frame_name(model, stack_frame(model, spin->stack, depth));
        const char *dot = strrchr(name, '.');
        if (strcmp(dot ? dot + 1 : name, "_run_once") == 0 || strcmp(name, "uv_run") == 0)
            return true;
    }
    return false;
}

/* A buffer hides the work of most turns: it shows as rarer reads or writes all through the
 * stretch, with some bytes for every turn. */
static bool moves_buffered_data(const struct analysis *analysis, const struct subject *subject,
                                const struct model_spin *spin)
{
    function_id entry = thread_entry_of(&analysis->program, spin->stack);
    uint64_t quarter_ns = time_between(spin->start_ns, spin->end_ns) / 4;
    VEC_EACH (row, &subject->totals) {
        const struct model_call_total *total = *row;
        if ((total->action == ACTION_READ || total->action == ACTION_WRITE) &&
            total->bytes >= spin->calls && total->count < spin->calls / 2 &&
            total->count >= MIN_IDLE_CALLS && total->first_ns <= spin->start_ns + quarter_ns &&
            total->last_ns + quarter_ns >= spin->end_ns &&
            thread_entry_of(&analysis->program, total->stack) == entry)
            return true;
    }
    return false;
}

/* A job that ran to its end may have made one such call with each piece of its work. */
static bool is_jobs_work(const struct analysis *analysis, const struct subject *subject,
                         const struct model_spin *spin)
{
    return !is_prompted(spin) && !subject_is_service(analysis, subject) &&
           (has_callbacks_ready(analysis->model, spin) ||
            moves_buffered_data(analysis, subject, spin));
}

static void report(struct analysis *analysis, const struct subject *subject,
                   const struct blame *blame, const struct culprit *culprit)
{
    const struct model *model = analysis->model;
    const struct model_spin *spin = culprit->worst->row;
    uint64_t span_ns = time_between(spin->start_ns, spin->end_ns);
    struct finding finding = {
        .kind = FINDING_SPIN,
        .process = subject->id,
        .amount = whole(culprit->weight),
        .severity = severity_of_time(fmin((double)spin->spun_ns / (double)subject->lifetime_ns, 1),
                                     culprit->weight),
        .start_ns = spin->start_ns,
        .end_ns = spin->end_ns};
    finding_accuse(&finding, blame, culprit);
    char outcome[64] = "returning at once with nothing done";
    const char *name = strerrno((int)spin->error);
    if (spin->error)
        snprintf(outcome, sizeof outcome, "failing with %s", name ? name : "an error");
    double share = fmin((double)spin->spun_ns / fmax((double)span_ns, 1), 1);
    double given = (double)spin->running_ns / fmax((double)span_ns, 1);
    char shortfall[64] = "";
    if (given < share * 0.9)
        snprintf(shortfall, sizeof shortfall, "; the busy machine gave them %.0f%%", 100 * given);
    analysis_add(analysis, finding,
                 "%s  %s kept %s: %s calls %s %.0f%% of a core for %s, from %s on%s",
                 PLACE(model, finding.frame, culprit->worst->via), model_string(model, spin->call),
                 outcome, COUNT(spin->calls), *shortfall ? "wanted" : "used", 100 * share,
                 DURATION(span_ns), DURATION(run_age_ns(&model->run, spin->start_ns)), shortfall);
}

static void find_spins(struct analysis *analysis, const struct subject *subject)
{
    struct blame blame = {.program = &analysis->program};
    VEC_EACH (row, &subject->spins)
        if (is_spin(*row) && !is_jobs_work(analysis, subject, *row) &&
            !analysis_ignores(analysis, FINDING_SPIN, (*row)->stack))
            VEC_PUSH(&blame.suspects, (struct suspect){*row, (*row)->stack, (*row)->call,
                                                       .weight = (double)(*row)->running_ns,
                                                       .volume = (double)(*row)->calls});
    if (!blame.suspects.count)
        return;
    /* Other callers of the same call show whether the function that makes it is only a wrapper. */
    struct map spinning = {0}, calls = {0};
    VEC_EACH (suspect, &blame.suspects)
        *map_slot(&spinning, suspect->stack) = *map_slot(&calls, suspect->call) = true;
    VEC_EACH (total, &subject->totals)
        if (map_get(&calls, (*total)->name) && !map_get(&spinning, (*total)->stack))
            VEC_PUSH(&blame.suspects, call_suspect(*total, 0));
    map_free(&spinning);
    map_free(&calls);
    blame_assign(&blame);
    blame_group(&blame, BY_FUNCTION);
    VEC_EACH (culprit, &blame.culprits)
        if (culprit->weight > 0)
            report(analysis, subject, &blame, culprit);
    blame_free(&blame);
}

const struct rule rule_spin = {
    .label = "SPIN",
    .unit = "ns",
    .advice = "Handle the event or the error, stop watching its descriptor, or wait between tries.",
    .table = SOURCE_WAITS,
    .examine_process = find_spins,
};
