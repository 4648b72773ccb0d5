/* Locks for which threads spend a good part of their time waiting. The holder gets the blame. */
#include <math.h>

#include "export/analysis/base/analysis.h"
#include "export/analysis/base/service.h"
#include "export/analysis/blame/holders.h"
#include "export/analysis/rules/locks/parking.h"
#include "export/analysis/rules/locks/shared_locks.h"
#include "export/base/units.h"
#include "symbolize/base/memory.h"

enum {
    MIN_WAITED_NS = 40 * MS,
    MIN_WAITED_IF_STRIPPED_NS = 300 * MS, /* there is no line to point to */
    MIN_WAITS = 5,
    LONG_WAIT_NS = 400 * MS,
    /* File locks are counted even if they were free, which takes less than this. */
    MIN_UNOWNED_WAIT_NS = 50000,
    SHORT_WAIT_NS = MS / 2,
    SLIGHT_PER_MILLE = 20,
};

/* Of a waiter's time. */
static const double MIN_SHARE_IF_HOLDER_BLOCKS = 0.04, MIN_SHARE = 0.1, MIN_SHARE_IF_SHORT = 0.3;
static const double MIN_SHARE_OF_RUN = 0.02;
static const double MAX_WAITS_PER_THREAD_IN_A_STALL = 1.5;
static const double MIN_KNOWN_HOLDER_SHARE = 0.25; /* of the waits for unseen holders */

struct lock_waits {
    struct model_call_total sums;
    uint32_t locks;
    /* What they would have cost with a core for each thread, and that as a share of a waiter's
     * time. */
    double cost_ns, share;
};

static struct lock_waits sum_waits(const struct blame *holders)
{
    struct lock_waits waits = {.sums = {.first_ns = UINT64_MAX, .threads = 1}};
    struct map locks = {0};
    VEC_EACH (suspect, &holders->suspects) {
        row_add(call_total_fields, &waits.sums, suspect->row);
        map_slot(&locks, ((const struct model_call_total *)suspect->row)->object);
    }
    waits.locks = locks.count;
    map_free(&locks);
    return waits;
}

/* How much of their time the waiters had no core. A thread that mostly sleeps lacks one far less
 * often than the busy threads do. */
static double waiters_starved_share(const struct subject *subject, const struct blame *holders)
{
    struct map stacks = {0};
    VEC_EACH (suspect, &holders->suspects)
        *map_slot(&stacks, ((const struct model_call_total *)suspect->row)->stack) = true;
    uint64_t busy_waits_ns = 0, other_waits_ns = 0;
    VEC_EACH (time, &subject->call_times)
        if (map_get(&stacks, (*time)->stack))
            *((*time)->is_busy ? &busy_waits_ns : &other_waits_ns) += (*time)->total_ns;
    map_free(&stacks);
    const struct model_time *all = &subject->process->time, *busy = &subject->process->busy_time;
    uint64_t runnable_ns = busy->runnable_ns, whole_ns = time_whole_ns(busy);
    if (other_waits_ns > busy_waits_ns) {
        runnable_ns = time_between(runnable_ns, all->runnable_ns);
        whole_ns = time_between(whole_ns, time_whole_ns(all));
    }
    return (double)runnable_ns / fmax((double)whole_ns, 1);
}

/* For how long a job waited for the reader of its output, while those waits went on. */
static double held_by_reader_ns(const struct analysis *analysis, const struct subject *subject,
                                const struct model_call_total *waits)
{
    double ns = 0;
    VEC_EACH (row, &subject->totals) {
        const struct model_call_total *write = *row;
        if (write->action != ACTION_WRITE || write->file_kind != FILE_PIPE)
            continue;
        uint64_t start_ns = write->first_ns, end_ns = write->last_ns;
        raise_to(&start_ns, waits->first_ns);
        lower_to(&end_ns, waits->last_ns);
        ns += cost_of(&analysis->costs, write).blocked_ns * (double)time_between(start_ns, end_ns) /
              fmax((double)time_between(write->first_ns, write->last_ns), 1);
    }
    return ns > 0 && !subject_is_service(analysis, subject) ? ns : 0;
}

/* A holder that computes keeps the lock for longer when it has to wait for a core. That part of
 * the waits goes, and the waiters' own waits for a core do. So does the time for which all had to
 * wait for a reader, with or without the lock. */
static void weigh_waits(const struct analysis *analysis, const struct subject *subject,
                        const struct blame *holders, bool holder_blocks, struct lock_waits *waits)
{
    double on_core = holder_blocks ? 1 : cost_share_on_core(subject->process), stretched_ns = 0;
    VEC_EACH (suspect, &holders->suspects) {
        struct cost cost = cost_of(&analysis->costs, suspect->row);
        waits->cost_ns += cost.running_ns + on_core * cost.blocked_ns;
        stretched_ns += (1 - on_core) * cost.blocked_ns;
    }
    double span_ns = fmax((double)time_between(waits->sums.first_ns, waits->sums.last_ns), 1);
    double waiters = fmax(waits->sums.threads, ceil((double)waits->sums.total_ns / span_ns));
    double unavoidable_ns = waiters * held_by_reader_ns(analysis, subject, &waits->sums);
    waits->cost_ns = fmax(waits->cost_ns - unavoidable_ns, 0);
    double starved = waiters_starved_share(subject, holders);
    double window_ns = fmax(span_ns, (double)subject->lifetime_ns / 2);
    double waiters_ns = waits->sums.threads * window_ns * (1 - starved) - stretched_ns;
    waits->share = waits->cost_ns / fmax(fmax(waiters_ns, waits->cost_ns), 1);
}

/* Of a waiter's time. Waking a thread takes a while, so a busy queue has many short waits however
 * briefly its lock is held; and on a busy machine, one descheduled holder can stall all others. */
static double least_share(const struct blame *holders, const struct lock_waits *waits,
                          bool holder_blocks)
{
    if (holder_blocks)
        return MIN_SHARE_IF_HOLDER_BLOCKS;
    const struct culprit *holder = holders->culprits.items;
    bool are_short = holder->weight < (double)culprit_calls(holders, holder).count * SHORT_WAIT_NS;
    bool is_one_stall =
        waits->sums.max_ns < LONG_WAIT_NS &&
        (double)waits->sums.total_ns <
            MAX_WAITS_PER_THREAD_IN_A_STALL * waits->sums.threads * (double)waits->sums.max_ns;
    /* The threads of any Python server wait for their turns at the GIL. */
    bool takes_turns = waits->sums.traits & TRAIT_HANDS_OVER;
    return are_short || is_one_stall || takes_turns ? MIN_SHARE_IF_SHORT : MIN_SHARE;
}

static char *describe_holder(const struct model *model, const struct culprit *holder, double all_ns,
                             const string_id *calls, size_t call_count)
{
    if (!holder->worst->frame) {
        const struct model_call_total *wait = holder->worst->row;
        return xasprintf(" in %s, called by %s; its holder was not seen",
                         model_string(model, wait->name),
                         PLACE(model, model->stacks.items[wait->stack].caller, 0));
    }
    return xasprintf("; %s while %s held it%s%s%s%s", SHARE(floor(100 * holder->weight / all_ns)),
                     PLACE(model, holder->worst->frame, 0), call_count ? ", in " : "",
                     model_string(model, calls[0]), call_count > 1 ? " and " : "",
                     model_string(model, calls[1]));
}

/* The suspect of a holder that says most about what it did. */
static const struct suspect *best_witness(const struct blame *holders, const struct culprit *holder)
{
    const struct suspect *best = holder->worst;
    for (EACH_SUSPECT(suspect, holders, holder))
        if (((const struct model_call_total *)suspect->row)->holder_context &&
            !((const struct model_call_total *)best->row)->holder_context)
            best = suspect;
    return best;
}

static void report(struct analysis *analysis, const struct subject *subject,
                   const struct blame *holders, const struct lock_waits *waits, char *holding)
{
    const struct culprit *holder = holders->culprits.items;
    const struct model_call_total *worst = holder->worst->row;
    struct finding finding = {.kind = FINDING_CONTENTION,
                              .process = subject->id,
                              .start_ns = waits->sums.first_ns,
                              .end_ns = waits->sums.last_ns,
                              .amount = waits->sums.total_ns,
                              .severity =
                                  severity_between(1000 * waits->share, SLIGHT_PER_MILLE, 1000)};
    if (holder->worst->frame) {
        finding_accuse(&finding, holders, holder);
        VEC_EACH (stack, &finding.stacks)
            stack->caption = xstrdup("the holder");
    } else {
        finding.frame = analysis->model->stacks.items[worst->stack].caller;
    }
    VEC_PUSH(&finding.stacks, (struct finding_stack){worst->stack, xstrdup("a waiter")});
    uint32_t others = waits->locks - 1;
    char more[64] = "";
    if (others)
        snprintf(more, sizeof more, " and %s other lock%s", COUNT(others), PLURAL(others));
    analysis_add(analysis, finding, "%s%s: %s wait%s took %s, %u%% of the waiters' time%s",
                 model_string(analysis->model, worst->object), more, COUNT(waits->sums.count),
                 PLURAL(waits->sums.count), DURATION(waits->sums.total_ns),
                 cost_percent(waits->share), holding);
    free(holding);
}

/* Mapping memory waits for nothing but a core, as computing does. A wait for another thread lasts
 * longer too when cores are short. */
static bool may_block(const struct subject *subject, const string_id *calls, size_t count)
{
    VEC_EACH (total, &subject->totals)
        for (size_t i = 0; i < count; i++)
            if ((*total)->name == calls[i] && (*total)->category != CATEGORY_MMAP &&
                !((*total)->traits & (TRAIT_AWAITS_SIGNAL | TRAIT_AWAITS_POST)))
                return true;
    return false;
}

static void judge_lock(struct analysis *analysis, const struct subject *subject,
                       struct blame *holders)
{
    struct lock_waits waits = sum_waits(holders);
    if (waits.sums.total_ns < MIN_WAITED_NS ||
        (waits.sums.count < MIN_WAITS && waits.sums.max_ns < LONG_WAIT_NS))
        return;
    blame_group(holders, BY_FUNCTION);
    /* Short holds can end unseen; a known holder with a fair share says more. */
    struct culprit *top = holders->culprits.items;
    if (!top->worst->frame && holders->culprits.count > 1 &&
        top[1].weight >= MIN_KNOWN_HOLDER_SHARE * top->weight)
        top[0] = top[1];
    if (!top->worst->frame && waits.sums.total_ns / MIN_UNOWNED_WAIT_NS < waits.sums.count)
        return;
    string_id calls[MAX_HELD_CALLS] = {0};
    size_t call_count = holder_calls(&analysis->program, best_witness(holders, top),
                                     subject->totals.items, subject->totals.count, calls);
    bool holder_blocks = may_block(subject, calls, call_count);
    weigh_waits(analysis, subject, holders, holder_blocks, &waits);
    bool is_stripped = program_is_stripped(&analysis->program, top->worst->frame);
    if (waits.cost_ns >= (is_stripped ? MIN_WAITED_IF_STRIPPED_NS : MIN_WAITED_NS) &&
        waits.share >= least_share(holders, &waits, holder_blocks) &&
        cost_share_of_run(&analysis->costs, top->worst->row, waits.cost_ns, waits.sums.threads) >=
            MIN_SHARE_OF_RUN)
        report(
            analysis, subject, holders, &waits,
            describe_holder(analysis->model, top, (double)waits.sums.total_ns, calls, call_count));
}

/* The locks in one variable, such as an array, are one family. Without a symbol, what takes them
 * tells instead: on the heap the function, as for each object of a class. Two static locks are
 * seldom related, so for those it must be the same call from the same callers. */
static uint32_t family_of(const struct program *program, struct model_variable variable,
                          const struct suspect *main_holder)
{
    if (variable.symbol || (variable.address && !main_holder->frame))
        return hash_mix(hash_mix(0, variable.symbol), variable.address);
    return variable.address ? hash_mix(1, main_holder->stack)
                            : hash_mix(2, program_function(program, main_holder->frame));
}

/* Until the suspects are grouped, `next` is free to hold their locks' families. */
static void mark_families(struct blame *holders)
{
    struct map main_holders = {0};
    VEC_EACH (suspect, &holders->suspects) {
        const struct model_call_total *total = suspect->row;
        uint32_t *link = map_slot(&main_holders, total->object);
        if (!*link || suspect->weight > blame_suspect(holders, *link)->weight)
            *link = suspect - holders->suspects.items + 1;
    }
    VEC_EACH (suspect, &holders->suspects) {
        const struct model_call_total *total = suspect->row;
        suspect->next = family_of(holders->program, total->variable,
                                  blame_suspect(holders, map_get(&main_holders, total->object)));
    }
    map_free(&main_holders);
}

static int compare_families(const void *left, const void *right)
{
    const struct suspect *a = left, *b = right;
    return a->next != b->next ? COMPARE(a->next, b->next) : COMPARE(a->row, b->row);
}

static bool is_explained(const struct analysis *analysis, const struct subject *subject,
                         const struct suspect *suspect, bool deadlocked)
{
    const struct model_call_total *total = suspect->row;
    if (total->action == ACTION_SHARED_LOCK ||
        analysis_ignores(analysis, FINDING_CONTENTION, suspect->stack) ||
        analysis_ignores(analysis, FINDING_CONTENTION, total->stack))
        return true;
    if (deadlocked)
        VEC_EACH (call, &subject->blocked)
            if ((*call)->object == total->object)
                return true;
    return false;
}

/* A thread is known to wait for the reader only once it has been held up in a write itself. So a
 * call site whose waits were mostly of that kind is left out whole. */
static void remove_waits_for_readers(struct blame *holders)
{
    struct map places = {0};
    VEC(double) balances = {0}; /* by stack: the time of such waits, less that of the others */
    VEC_EACH (suspect, &holders->suspects) {
        const struct model_call_total *wait = suspect->row;
        *VEC_AT_KEY(&balances, &places, wait->stack, 0) +=
            (wait->action == ACTION_AWAIT_READER ? 1 : -1) * (double)wait->total_ns;
    }
    VEC_KEEP_IF(suspect, &holders->suspects, ({
                    const struct model_call_total *wait = suspect->row;
                    wait->action !=
                        ACTION_AWAIT_READER &&*VEC_AT_KEY(&balances, &places, wait->stack, 0) <= 0;
                }));
    VEC_FREE(&balances);
    map_free(&places);
}

/* A job that its main thread does ends no later for the waits of a thread that only shows its
 * progress. */
static void remove_waits_beside_a_job(const struct analysis *analysis,
                                      const struct subject *subject, struct blame *holders)
{
    struct map entries = subject_side_threads(analysis, subject);
    VEC_KEEP_IF(suspect, &holders->suspects, ({
                    const struct model_call_total *wait = suspect->row;
                    !map_get(&entries, thread_entry_of(&analysis->program, wait->stack));
                }));
    map_free(&entries);
}

static void find_contention(struct analysis *analysis, const struct subject *subject)
{
    uint64_t waited_ns = 0;
    VEC_EACH (total, &subject->totals)
        waited_ns += (*total)->category == CATEGORY_LOCK ? (*total)->total_ns : 0;
    if (waited_ns < MIN_WAITED_NS)
        return;
    bool deadlocked = false;
    VEC_EACH (finding, &analysis->findings->list)
        deadlocked |= finding->kind == FINDING_DEADLOCK && finding->process == subject->id;

    struct blame all = {.program = &analysis->program}, family = {.program = &analysis->program};
    holders_blame(&all, subject->totals.items, subject->totals.count);
    remove_waits_for_readers(&all);
    remove_waits_beside_a_job(analysis, subject, &all);
    parking_waits_remove(&analysis->program, &all);
    mark_families(&all);
    VEC_SORT(&all.suspects, compare_families);
    VEC_EACH (suspect, &all.suspects) {
        if (!is_explained(analysis, subject, suspect, deadlocked))
            VEC_PUSH(&family.suspects, *suspect);
        if (suspect == VEC_LAST(&all.suspects) || suspect[1].next != suspect->next) {
            judge_lock(analysis, subject, &family);
            family.suspects.count = 0;
        }
    }
    blame_free(&all);
    blame_free(&family);
}

static void find_shared_contention(struct analysis *analysis)
{
    shared_locks_examine(analysis, find_contention);
}

const struct rule rule_contention = {
    .label = "CONTENTION",
    .unit = "ns",
    .advice = "Move the slow work out of the lock, or split the lock.",
    .table = SOURCE_LOCKS,
    .examine_run = find_shared_contention,
    .examine_process = find_contention,
};
