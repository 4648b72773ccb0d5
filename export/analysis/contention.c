/* Locks for which threads spend a good part of their time waiting. The holder gets the blame. */
#include <math.h>

#include "export/analysis/analysis.h"
#include "export/analysis/holders.h"
#include "export/base/units.h"
#include "symbolize/base/memory.h"

enum {
    MIN_WAITED_NS = 40 * MS,
    MIN_WAITED_IF_INSTALLED_NS = 300 * MS,
    MIN_WAITS = 5,
    LONG_WAIT_NS = 400 * MS,
    /* File locks are counted even if they were free, which takes less than this. */
    MIN_UNOWNED_WAIT_NS = 50000,
};

struct lock_waits {
    struct call_sums sums;
    uint64_t max_ns;
    uint32_t threads;
};

static struct lock_waits sum_waits(const struct lineup *holders)
{
    struct lock_waits waits = {.sums.first_ns = UINT64_MAX, .threads = 1};
    struct map locks = {0};
    VEC_EACH (suspect, &holders->suspects) {
        const struct model_call_total *total = suspect->row;
        struct call_sums *sums = &waits.sums;
        sums->count += total->count;
        sums->total_ns += total->total_ns;
        lower_to(&sums->first_ns, total->first_ns);
        raise_to(&sums->last_ns, total->last_ns);
        raise_to(&waits.max_ns, total->max_ns);
        waits.threads = total->threads > waits.threads ? total->threads : waits.threads;
        map_slot(&locks, total->object);
    }
    waits.sums.objects = locks.count;
    map_free(&locks);
    return waits;
}

static double share_of_time(const struct subject *subject, const struct lock_waits *waits)
{
    double window_ns = fmax((double)time_between(waits->sums.first_ns, waits->sums.last_ns),
                            (double)subject->lifetime_ns / 2);
    return fmin((double)waits->sums.total_ns / waits->threads / window_ns, 1);
}

/* Of a waiter's time. Waking a thread takes a while, so a busy queue has many short waits however
 * briefly its lock is held; and on a busy machine, one descheduled holder can stall all others. */
static double least_share(const struct lineup *holders, const struct lock_waits *waits,
                          bool holder_blocks)
{
    if (holder_blocks)
        return 0.02;
    const struct culprit *holder = holders->culprits.items;
    bool are_short = holder->guilt < (double)culprit_calls(holders, holder).count * MS / 2;
    bool is_one_stall = waits->max_ns < LONG_WAIT_NS &&
                        (double)waits->sums.total_ns < 1.5 * waits->threads * (double)waits->max_ns;
    return are_short || is_one_stall ? 0.3 : 0.1;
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
    return xasprintf("; %.0f%% while %s held it%s%s%s%s", floor(100 * holder->guilt / all_ns),
                     PLACE(model, holder->worst->frame, 0), call_count ? ", in " : "",
                     model_string(model, calls[0]), call_count > 1 ? " and " : "",
                     model_string(model, calls[1]));
}

/* The suspect of a holder that says most about what it did. */
static const struct suspect *best_witness(const struct lineup *holders,
                                          const struct culprit *holder)
{
    const struct suspect *best = holder->worst;
    for (EACH_SUSPECT(suspect, holders, holder))
        if (((const struct model_call_total *)suspect->row)->holder_context &&
            !((const struct model_call_total *)best->row)->holder_context)
            best = suspect;
    return best;
}

static void report(struct analysis *analysis, const struct subject *subject,
                   const struct lineup *holders, const struct lock_waits *waits, char *holding)
{
    const struct culprit *holder = holders->culprits.items;
    const struct model_call_total *worst = holder->worst->row;
    struct finding finding = {.kind = FINDING_CONTENTION,
                              .process = subject->id,
                              .amount = waits->sums.total_ns,
                              .severity =
                                  severity_between(1000 * share_of_time(subject, waits), 20, 1000)};
    if (holder->worst->frame) {
        finding_accuse(&finding, holders, holder);
        VEC_EACH (stack, &finding.stacks)
            stack->caption = xstrdup("the holder");
    } else {
        finding.frame = analysis->model->stacks.items[worst->stack].caller;
    }
    VEC_PUSH(&finding.stacks, (struct finding_stack){worst->stack, xstrdup("a waiter")});
    uint32_t others = waits->sums.objects - 1;
    char more[64] = "";
    if (others)
        snprintf(more, sizeof more, " and %s other lock%s", COUNT(others), PLURAL(others));
    analysis_add(analysis, finding, "%s%s: %s wait%s took %s%s",
                 model_string(analysis->model, worst->object), more, COUNT(waits->sums.count),
                 PLURAL(waits->sums.count), DURATION(waits->sums.total_ns), holding);
    free(holding);
}

static void judge_lock(struct analysis *analysis, const struct subject *subject,
                       struct lineup *holders)
{
    struct lock_waits waits = sum_waits(holders);
    if (waits.sums.total_ns < MIN_WAITED_NS ||
        (waits.sums.count < MIN_WAITS && waits.max_ns < LONG_WAIT_NS))
        return;
    lineup_group(holders, BY_FUNCTION);
    /* Short holds can end unseen; a known holder with a fair share says more. */
    struct culprit *top = holders->culprits.items;
    if (!top->worst->frame && holders->culprits.count > 1 && top[1].guilt >= top->guilt / 4)
        top[0] = top[1];
    if (!top->worst->frame && waits.sums.total_ns / MIN_UNOWNED_WAIT_NS < waits.sums.count)
        return;
    if (program_is_installed(&analysis->program, top->worst->frame) &&
        waits.sums.total_ns < MIN_WAITED_IF_INSTALLED_NS)
        return;
    string_id calls[MAX_HELD_CALLS] = {0};
    size_t call_count = holder_calls(&analysis->program, best_witness(holders, top),
                                     subject->totals.items, subject->totals.count, calls);
    if (share_of_time(subject, &waits) >= least_share(holders, &waits, call_count))
        report(
            analysis, subject, holders, &waits,
            describe_holder(analysis->model, top, (double)waits.sums.total_ns, calls, call_count));
}

/* Until the suspects are grouped, `next` is free to hold their locks' families. The locks in one
 * array count as one. So do locks without a name whose main holder is the same function. */
static void mark_families(const struct model *model, struct lineup *holders)
{
    struct map main_holders = {0};
    VEC_EACH (suspect, &holders->suspects) {
        const struct model_call_total *total = suspect->row;
        uint32_t *link = map_slot(&main_holders, total->object);
        if (!*link || suspect->guilt > lineup_suspect(holders, *link)->guilt)
            *link = suspect - holders->suspects.items + 1;
    }
    VEC_EACH (suspect, &holders->suspects) {
        const struct model_call_total *total = suspect->row;
        const char *name = model_string(model, total->object);
        frame_id holder = holders->suspects.items[map_get(&main_holders, total->object) - 1].frame;
        suspect->next = strncmp(name, "0x", 2) == 0
                            ? hash_mix(0, frame_function(model, holder))
                            : hash_bytes(name, *name == '/' ? strlen(name) : strcspn(name, "+"));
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
    if (analysis_ignores(analysis, FINDING_CONTENTION, suspect->stack) ||
        analysis_ignores(analysis, FINDING_CONTENTION, total->stack))
        return true;
    if (deadlocked)
        VEC_EACH (call, &subject->blocked)
            if ((*call)->object == total->object)
                return true;
    return false;
}

void find_contention(struct analysis *analysis, const struct subject *subject)
{
    uint64_t waited_ns = 0;
    VEC_EACH (total, &subject->totals)
        waited_ns += (*total)->category == CATEGORY_LOCK ? (*total)->total_ns : 0;
    if (waited_ns < MIN_WAITED_NS)
        return;
    bool deadlocked = false;
    VEC_EACH (finding, &analysis->findings->list)
        deadlocked |= finding->kind == FINDING_DEADLOCK && finding->process == subject->id;

    struct lineup all = {.program = &analysis->program}, family = {.program = &analysis->program};
    holders_line_up(&all, subject->totals.items, subject->totals.count);
    mark_families(analysis->model, &all);
    VEC_SORT(&all.suspects, compare_families);
    VEC_EACH (suspect, &all.suspects) {
        if (!is_explained(analysis, subject, suspect, deadlocked))
            VEC_PUSH(&family.suspects, *suspect);
        if (suspect == VEC_LAST(&all.suspects) || suspect[1].next != suspect->next) {
            judge_lock(analysis, subject, &family);
            family.suspects.count = 0;
        }
    }
    lineup_free(&all);
    lineup_free(&family);
}
