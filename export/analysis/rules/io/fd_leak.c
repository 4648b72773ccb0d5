/* Descriptors that pile up, and streams that only libc still points to. A pool is opened once, and
 * a cache closes one for each that it opens. */
#include "export/analysis/analysis.h"
#include "export/analysis/rules/io/file_table.h"
#include "export/base/units.h"

/* In descriptors, unless the name says otherwise. */
enum {
    MIN_LEAKED = 16,
    MIN_LEAKED_AT_THE_LIMIT = 32,
    MIN_LEAKED_ON_ONE_FILE = 64,
    MIN_LEAKED_IN_A_BURST = 70,
    BURST_NS = 20 * MS,
    NOISE = 2,
    GRAVE = 1000,
};

static const double MIN_LATE_GAIN_SHARE = 0.04, MIN_OPENING_TIME_SHARE = 0.5;

/* Nobody needs this many descriptors for one file. */
static bool piles_up_on_one_file(const struct analysis *analysis, const struct blame *blame,
                                 const struct culprit *culprit)
{
    for (EACH_SUSPECT(suspect, blame, culprit)) {
        const struct model_call_total *total = suspect->row;
        if (total->live >= MIN_LEAKED_ON_ONE_FILE && total->action == ACTION_OPEN &&
            *model_string(analysis->model, total->object) == '/')
            return true;
    }
    return false;
}

/* Whether the culprit's last call was on a path that had opened before, and has since failed.
 * Not so for accept, which fails whenever no client is waiting. */
static bool ran_out(const struct blame *blame, const struct culprit *culprit, uint64_t last_ns)
{
    for (EACH_SUSPECT(suspect, blame, culprit)) {
        const struct model_call_total *total = suspect->row;
        if (total->last_ns == last_ns && total->errors && total->live &&
            !(total->traits & TRAIT_ACCEPTS))
            return true;
    }
    return false;
}

static bool keeps_rising(struct trend trend)
{
    struct climb climb = trend_climb(&trend);
    return !climb.cleaned_up && climb.gain >= MIN_LEAKED / 2.0 &&
           climb.gain >= MIN_GAIN_TO_SETBACK * climb.setback &&
           climb.late_gain > NOISE + MIN_LATE_GAIN_SHARE * climb.gain && climb.middle_gain > 0;
}

static int by_time(const void *left, const void *right)
{
    return COMPARE(((const struct model_point *)left)->time_ns,
                   ((const struct model_point *)right)->time_ns);
}

/* Whether the process's count of descriptors kept rising while the culprit made them. A trace from
 * the first release has that count only on its timeline. */
static bool count_keeps_rising(const struct subject *subject, const struct blame *blame,
                               const struct culprit *culprit, const struct model_call_total *sums)
{
    struct map stacks = {0};
    for (EACH_SUSPECT(suspect, blame, culprit))
        *map_slot(&stacks, suspect->stack) = true;
    struct model_counter own = {0};
    VEC_EACH (opening, &subject->openings)
        if (map_get(&stacks, (*opening)->stack))
            VEC_PUSH(&own.points,
                     (struct model_point){(*opening)->time_ns, (double)(*opening)->open_files});
    VEC_SORT(&own.points, by_time);
    const struct model_counter *count = own.points.count ? &own : subject->counters[COUNTER_FILES];
    uint64_t first_ns = own.points.count ? own.points.items[0].time_ns : sums->first_ns;
    bool rises = keeps_rising(trend_of_changes(count, first_ns, sums->last_ns)) ||
                 (count != &own && keeps_rising(trend_of_counter(count, first_ns, sums->last_ns)));
    VEC_FREE(&own.points);
    map_free(&stacks);
    return rises;
}

static bool is_leak(const struct analysis *analysis, const struct subject *subject,
                    const struct blame *blame, const struct culprit *culprit)
{
    struct model_call_total sums = culprit_calls(blame, culprit);
    if (sums.live < MIN_LEAKED)
        return false;
    if (piles_up_on_one_file(analysis, blame, culprit))
        return true;

    /* The count stops rising at the limit, where opening fails. */
    if (sums.live >= MIN_LEAKED_AT_THE_LIMIT && ran_out(blame, culprit, sums.last_ns))
        return true;
    if (!count_keeps_rising(subject, blame, culprit, &sums) ||
        is_file_table(analysis, subject, blame, culprit, MIN_LEAKED))
        return false;
    if (sums.count - sums.errors >= sums.live + sums.live / 4)
        return true;
    /* It closes nothing, and neither does a pool while it is being set up. */
    double span =
        subject_progress(subject, sums.last_ns) - subject_progress(subject, sums.first_ns);
    return span >= MIN_OPENING_TIME_SHARE &&
           (sums.live >= MIN_LEAKED_IN_A_BURST ||
            time_between(sums.first_ns, sums.last_ns) >= BURST_NS);
}

static void report(struct analysis *analysis, const struct subject *subject,
                   const struct blame *blame, const struct culprit *culprit, uint64_t leaked)
{
    struct finding finding = {.kind = FINDING_FD_LEAK,
                              .process = subject->id,
                              .start_ns = culprit_calls(blame, culprit).first_ns,
                              .end_ns = subject->process->end_ns,
                              .amount = leaked,
                              .severity = severity_between((double)leaked, NOISE, GRAVE),
                              .trend = trend_of_counter(subject->counters[COUNTER_FILES],
                                                        subject->process->start_ns,
                                                        subject->active_end_ns)};
    finding_accuse(&finding, blame, culprit);
    char *paths = culprit_paths(blame, culprit);
    uint64_t calls = culprit_calls(blame, culprit).count;
    analysis_add(analysis, finding, "%s  %s descriptor%s never closed, from %s call%s: %s",
                 PLACE(analysis->model, finding.frame, culprit->worst->via), COUNT(leaked),
                 PLURAL(leaked), COUNT(calls), PLURAL(calls), paths);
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

static bool opens(const struct analysis *analysis, const struct model_call_total *total)
{
    return total->category == CATEGORY_IO &&
           (total->action == ACTION_OPEN || total->action == ACTION_CREATE) &&
           !analysis_ignores(analysis, FINDING_FD_LEAK, total->stack);
}

static void blame_openers(struct blame *blame, const struct subject *subject)
{
    struct map closes = count_closes(blame->program, subject);
    blame->releases = &closes;
    blame_assign(blame);
    blame->releases = NULL;
    map_free(&closes);
    blame_group(blame, BY_FUNCTION);
}

static void find_piles(struct analysis *analysis, const struct subject *subject)
{
    struct blame blame = {.program = &analysis->program, .noise = NOISE};
    uint64_t live = 0;
    VEC_EACH (row, &subject->totals) {
        const struct model_call_total *total = *row;
        if (!opens(analysis, total))
            continue;
        live += total->live;
        /* What was opened at the start, and kept, counts for little. */
        double weight = (double)total->live * subject_progress(subject, total->last_ns);
        VEC_PUSH(&blame.suspects, call_suspect(total, weight));
    }
    if (live >= MIN_LEAKED)
        blame_openers(&blame, subject);
    VEC_EACH (culprit, &blame.culprits)
        if (culprit->weight > 0 && is_leak(analysis, subject, &blame, culprit))
            report(analysis, subject, &blame, culprit, culprit_calls(&blame, culprit).live);
    blame_free(&blame);
}

static void find_dropped_streams(struct analysis *analysis, const struct subject *subject)
{
    struct map left = {0}; /* by stack, the streams that no row has taken yet */
    VEC_EACH (site, &subject->scan_sites)
        if ((*site)->dropped_streams)
            *map_slot(&left, (*site)->stack) = (uint32_t)(*site)->dropped_streams;
    if (!left.count)
        return;
    struct blame blame = {.program = &analysis->program};
    VEC_EACH (row, &subject->totals) {
        if (!opens(analysis, *row))
            continue;
        uint32_t *streams = map_slot(&left, (*row)->stack);
        uint32_t own = *streams < (*row)->live ? *streams : (uint32_t)(*row)->live;
        *streams -= own;
        VEC_PUSH(&blame.suspects, call_suspect(*row, own));
    }
    /* fdopen makes a stream without opening anything. */
    VEC(struct model_call_total) adopted = {0};
    VEC_EACH (site, &subject->scan_sites) {
        struct model_call_total total = {.stack = (*site)->stack,
                                         .count = map_get(&left, (*site)->stack)};
        if (total.count && !analysis_ignores(analysis, FINDING_FD_LEAK, total.stack))
            VEC_PUSH(&adopted, total);
    }
    VEC_EACH (total, &adopted)
        VEC_PUSH(&blame.suspects, call_suspect(total, (double)total->count));
    blame_openers(&blame, subject);
    VEC_EACH (culprit, &blame.culprits)
        if (culprit->weight > 0 &&
            !analysis_has(analysis, subject, FINDING_FD_LEAK, culprit->worst->frame))
            report(analysis, subject, &blame, culprit, whole(culprit->weight));
    blame_free(&blame);
    VEC_FREE(&adopted);
    map_free(&left);
}

static void find_fd_leaks(struct analysis *analysis, const struct subject *subject)
{
    find_piles(analysis, subject);
    find_dropped_streams(analysis, subject);
}

const struct rule rule_fd_leak = {"FD-LEAK", "descriptors",
                                  "Look for a way out of the function that skips the close.",
                                  .examine_process = find_fd_leaks};
