/* Descriptors that pile up unused, and streams that only libc still points to. A pool is opened
 * once, a cache closes one for each that it opens, and a table of files comes back to them. */
#include <math.h>

#include "export/analysis/base/analysis.h"
#include "export/base/units.h"

/* In descriptors, unless the name says otherwise. */
enum {
    MIN_LEAKED = 16,
    MIN_LEAKED_AT_THE_LIMIT = 32,
    MIN_LEAKED_AT_ONCE = 64, /* on one file, or in a burst */
    BURST_NS = 20 * MS,
    MIN_OPENINGS_OF_A_STACK = 3, /* a leak happens again on the same stack */
    MIN_LATER_OPENINGS = 8,      /* by then, the call that opened a file has finished with it */
    MAX_FILES_PER_REUSED = 8,
    NOISE = 2,
};

static const double MIN_OPENING_TIME_SHARE = 0.5;

/* What became of the descriptors that a culprit left open. */
struct pile {
    uint64_t abandoned;           /* unused for longer than they had been in use */
    uint64_t in_third[3];         /* those, by where they came among their stacks' openings */
    uint64_t files, reused_files; /* those that are alone on their path */
    uint64_t shared;              /* the abandoned that are not */
    /* Of the process's count of descriptors, as each abandoned one was opened. */
    double highest_count, sum_of_counts;
    /* The abandoned that are so old that many later ones have been closed, and their ages. */
    uint64_t outlived, oldest_ns;
    double sum_of_ages_ns;
};

static void add_abandoned(struct pile *pile, const struct model_descriptor *descriptor)
{
    pile->abandoned++;
    if (descriptor->openings < MIN_OPENINGS_OF_A_STACK)
        return;
    double progress = (double)descriptor->earlier_openings / (double)descriptor->openings;
    pile->in_third[(int)fmin(3 * progress, 2)]++;
    pile->highest_count = fmax(pile->highest_count, (double)descriptor->open_files);
    pile->sum_of_counts += (double)descriptor->open_files;
}

/* While a process does no I/O at all, as on its way out, none of its descriptors stands out. */
static uint64_t end_of_io_ns(const struct subject *subject)
{
    uint64_t end_ns = 0;
    VEC_EACH (total, &subject->totals)
        raise_to(&end_ns, (*total)->category == CATEGORY_IO ? (*total)->last_ns : 0);
    lower_to(&end_ns, subject->active_end_ns);
    return end_ns;
}

static struct pile measure_pile(const struct subject *subject, const struct blame *blame,
                                const struct culprit *culprit, const struct model_call_total *sums)
{
    struct map stacks = {0}, on_object = {0};
    for (EACH_SUSPECT(suspect, blame, culprit)) {
        const struct model_call_total *total = suspect->row;
        *map_slot(&stacks, total->stack) = true;
        *map_slot(&on_object, total->object) += (uint32_t)total->live;
    }
    uint64_t reuse_ns =
        time_between(sums->first_ns, sums->last_ns) / sums->live * MIN_LATER_OPENINGS;
    uint64_t outlived_ns = time_between(sums->first_ns, sums->last_ns) / (sums->count + 1) *
                           (sums->live + MIN_LATER_OPENINGS);
    uint64_t end_ns = end_of_io_ns(subject);
    struct pile pile = {0};
    VEC_EACH (row, &subject->descriptors) {
        const struct model_descriptor *descriptor = *row;
        if (!map_get(&stacks, descriptor->stack))
            continue;
        uint64_t used_ns = time_between(descriptor->opened_ns, descriptor->last_used_ns);
        bool is_alone = map_get(&on_object, descriptor->object) == 1;
        pile.files += is_alone;
        pile.reused_files += is_alone && used_ns > reuse_ns;
        if (time_between(descriptor->last_used_ns, end_ns) < used_ns)
            continue;
        add_abandoned(&pile, descriptor);
        pile.shared += !is_alone;
        uint64_t age_ns = time_between(descriptor->opened_ns, sums->last_ns);
        if (age_ns > outlived_ns && !descriptor->is_guessed) {
            pile.outlived++;
            pile.sum_of_ages_ns += (double)age_ns;
            raise_to(&pile.oldest_ns, age_ns);
        }
    }
    map_free(&stacks);
    map_free(&on_object);
    return pile;
}

/* Nobody needs this many descriptors for one file. */
static bool piles_up_on_one_file(const struct blame *blame, const struct culprit *culprit)
{
    for (EACH_SUSPECT(suspect, blame, culprit)) {
        const struct model_call_total *total = suspect->row;
        if (total->live >= MIN_LEAKED_AT_ONCE && total->action == ACTION_OPEN && total->file_kind)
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

/* Each lost descriptor raises the process's count: on average they were opened half their number
 * below its top. Those in a full cache were opened at the top. */
static bool raises_the_count(const struct pile *pile, uint64_t least)
{
    double count = (double)(pile->in_third[0] + pile->in_third[1] + pile->in_third[2]);
    return count >= (double)least && pile->highest_count - pile->sum_of_counts / count >= count / 4;
}

/* A leak goes on to the last calls. */
static bool keeps_rising(const struct pile *pile)
{
    return raises_the_count(pile, MIN_LEAKED) && pile->in_third[1] && pile->in_third[2] > NOISE;
}

/* A program may open each of its files when it first needs it, and keep it for the next time. */
static bool is_table_of_files(const struct pile *pile)
{
    return pile->shared < MIN_LEAKED && pile->reused_files * MAX_FILES_PER_REUSED >= pile->files;
}

/* It closes most of what it opens, and since it lost the first it has gone on losing others. Those
 * of a pool are all of about one age. */
static bool loses_a_few(const struct pile *pile, const struct model_call_total *sums)
{
    return pile->outlived >= MIN_PILE && sums->count - sums->errors >= 2 * sums->live &&
           pile->sum_of_ages_ns / (double)pile->outlived <= (double)pile->oldest_ns * 3 / 4 &&
           raises_the_count(pile, MIN_PILE) && !(pile->files && is_table_of_files(pile));
}

/* An attach does not know who opened the older descriptors, so a pool that is renewed seems to pile
 * up. The process's count tells. */
static bool could_gain(const struct subject *subject, uint64_t descriptors)
{
    const struct model_counter *files = subject->counters[COUNTER_FILES];
    if (!subject->process->attach.is_partial || !files || !files->points.count)
        return true;
    return VEC_LAST(&files->points)->value - files->points.items->value >= (double)descriptors / 2;
}

static bool is_leak(const struct subject *subject, const struct blame *blame,
                    const struct culprit *culprit)
{
    struct model_call_total sums = culprit_calls(blame, culprit);
    if (sums.live < MIN_PILE || !could_gain(subject, sums.live))
        return false;
    struct pile pile = measure_pile(subject, blame, culprit, &sums);
    if (loses_a_few(&pile, &sums))
        return true;
    if (pile.abandoned < MIN_LEAKED)
        return false;
    /* The count stops rising at the limit, where opening fails. */
    if (piles_up_on_one_file(blame, culprit) ||
        (sums.live >= MIN_LEAKED_AT_THE_LIMIT && ran_out(blame, culprit, sums.last_ns)))
        return true;
    if (!keeps_rising(&pile) || is_table_of_files(&pile))
        return false;
    if (sums.count - sums.errors >= sums.live + sums.live / 4)
        return true;
    /* It closes nothing, and neither does a pool while it is being set up. */
    double span =
        subject_progress(subject, sums.last_ns) - subject_progress(subject, sums.first_ns);
    return span >= MIN_OPENING_TIME_SHARE &&
           (sums.live >= MIN_LEAKED_AT_ONCE ||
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
                              /* A single one costs no more in a longer run. */
                              .severity = leaked > 1 ? pile_severity((double)leaked) : 0,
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
            *map_slot(&closes, program_function_at(program, stack, depth)) += (*row)->count;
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
    if (live >= MIN_PILE)
        blame_openers(&blame, subject);
    VEC_EACH (culprit, &blame.culprits)
        if (culprit->weight > 0 && is_leak(subject, &blame, culprit))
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

const struct rule rule_fd_leak = {
    .label = "FD-LEAK",
    .unit = "descriptors",
    .advice = "Look for a way out of the function that skips the close.",
    .table = SOURCE_IO,
    .examine_process = find_fd_leaks,
};
