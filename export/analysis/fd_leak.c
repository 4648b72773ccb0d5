/* Descriptors that pile up. A pool is opened once, and a cache closes one for each that
 * it opens. */
#include "export/analysis/analysis.h"
#include "export/base/units.h"

enum { MIN_LEAKED = 16, MIN_LEAKED_IN_A_BURST = 70, BURST_NS = 20 * MS };

/* Nobody needs this many descriptors for one file. */
static bool piles_up_on_one_file(const struct analysis *analysis, const struct lineup *lineup,
                                 const struct culprit *culprit)
{
    for (EACH_SUSPECT(suspect, lineup, culprit)) {
        const struct model_call_total *total = suspect->row;
        if (total->live >= 4 * MIN_LEAKED && total->action == ACTION_OPEN &&
            *model_string(analysis->model, total->object) == '/')
            return true;
    }
    return false;
}

/* Whether the culprit's last call was on a path that had opened before, and has since failed.
 * Not so for accept, which fails whenever no client is waiting. */
static bool ran_out(const struct lineup *lineup, const struct culprit *culprit, uint64_t last_ns)
{
    for (EACH_SUSPECT(suspect, lineup, culprit)) {
        const struct model_call_total *total = suspect->row;
        if (total->last_ns == last_ns && total->errors && total->live &&
            !(total->traits & TRAIT_ACCEPTS))
            return true;
    }
    return false;
}

/* The bar is low, since calls that are too short for the timeline leave gaps in the counter. */
static bool keeps_rising(struct trend trend)
{
    struct climb climb = trend_climb(&trend);
    return !climb.cleaned_up && climb.gain >= MIN_LEAKED / 2.0 && climb.gain >= 4 * climb.setback &&
           climb.late_gain > 2 + climb.gain / 25 && climb.middle_gain > 0;
}

static bool is_leak(const struct analysis *analysis, const struct subject *subject,
                    const struct lineup *lineup, const struct culprit *culprit)
{
    struct call_sums sums = culprit_calls(lineup, culprit);
    if (sums.live < MIN_LEAKED)
        return false;
    if (piles_up_on_one_file(analysis, lineup, culprit))
        return true;

    /* The count stops rising at the limit, where opening fails. */
    if (sums.live >= 2 * MIN_LEAKED && ran_out(lineup, culprit, sums.last_ns))
        return true;
    if (!keeps_rising(
            trend_of_counter(subject->counters[COUNTER_FILES], sums.first_ns, sums.last_ns)) &&
        !keeps_rising(
            trend_of_changes(subject->counters[COUNTER_FILES], sums.first_ns, sums.last_ns)))
        return false;
    if (sums.count - sums.errors >= sums.live + sums.live / 4)
        return true;
    /* It closes nothing, and neither does a pool while it is being set up. */
    double span =
        subject_progress(subject, sums.last_ns) - subject_progress(subject, sums.first_ns);
    return span >= 0.5 && (sums.live >= MIN_LEAKED_IN_A_BURST ||
                           time_between(sums.first_ns, sums.last_ns) >= BURST_NS);
}

static void report(struct analysis *analysis, const struct subject *subject,
                   const struct lineup *lineup, const struct culprit *culprit)
{
    struct call_sums sums = culprit_calls(lineup, culprit);
    struct finding finding = {.kind = FINDING_FD_LEAK,
                              .process = subject->id,
                              .amount = sums.live,
                              .severity = severity_between((double)sums.live, 2, 1000),
                              .trend = trend_of_counter(subject->counters[COUNTER_FILES],
                                                        subject->process->start_ns,
                                                        subject->active_end_ns)};
    finding_accuse(&finding, lineup, culprit);
    char *paths = culprit_paths(lineup, culprit);
    analysis_add(analysis, finding, "%s  %s descriptors never closed, from %s calls: %s",
                 PLACE(analysis->model, finding.frame, culprit->worst->via), COUNT(sums.live),
                 COUNT(sums.count), paths);
    free(paths);
}

/* A function that closes what it opens is the owner, even if only some callers make it leak. */
static struct map count_closes(const struct program *program, const struct subject *subject)
{
    struct map closes = {0};
    VEC_EACH (row, &subject->totals) {
        stack_id stack = (*row)->stack;
        if ((*row)->action != ACTION_CLOSE)
            continue;
        for (uint32_t depth = program_first_own(program, stack); depth != NO_DEPTH;
             depth = program_next_own(program, stack, depth))
            *map_slot(&closes,
                      frame_function(program->model, stack_frame(program->model, stack, depth))) +=
                (*row)->count;
    }
    return closes;
}

void find_fd_leaks(struct analysis *analysis, const struct subject *subject)
{
    struct lineup lineup = {.program = &analysis->program, .noise = 2};
    uint64_t live = 0;
    VEC_EACH (row, &subject->totals) {
        const struct model_call_total *total = *row;
        if (total->category != CATEGORY_IO ||
            (total->action != ACTION_OPEN && total->action != ACTION_CREATE) ||
            analysis_ignores(analysis, FINDING_FD_LEAK, total->stack))
            continue;
        live += total->live;
        /* What was opened at the start, and kept, counts for little. */
        double guilt = (double)total->live * subject_progress(subject, total->last_ns);
        VEC_PUSH(&lineup.suspects, call_suspect(total, guilt));
    }
    if (live >= MIN_LEAKED) {
        struct map closes = count_closes(&analysis->program, subject);
        lineup.releases = &closes;
        lineup_blame(&lineup);
        map_free(&closes);
        lineup_group(&lineup, BY_FUNCTION);
        VEC_EACH (culprit, &lineup.culprits)
            if (culprit->guilt > 0 && is_leak(analysis, subject, &lineup, culprit))
                report(analysis, subject, &lineup, culprit);
    }
    lineup_free(&lineup);
}
