#include "export/analysis/rules/locks/shared_locks.h"

#include <math.h>

#include "symbolize/base/memory.h"

/* The processes that waited for one lock. */
struct crowd {
    uint64_t start_ns, end_ns;
    double thread_ns; /* the lives of their waiting threads */
};

struct pool {
    VEC(struct model_call_total) waits;
    VEC(struct crowd) crowds;
    struct map crowd_places, contexts;
};

static uint64_t lifetime_ns(const struct model_process *process)
{
    return time_between(process->start_ns, process->end_ns);
}

static struct crowd *crowd_of(struct pool *pool, string_id lock)
{
    return VEC_AT_KEY(&pool->crowds, &pool->crowd_places, lock,
                      (struct crowd){.start_ns = UINT64_MAX});
}

/* A deadlock explains the waits for its locks. */
static void collect_waits(const struct analysis *analysis, struct pool *pool)
{
    const struct model *model = analysis->model;
    struct map stuck = {0};
    bool deadlocked = false;
    VEC_EACH (finding, &analysis->findings->list)
        deadlocked |= finding->kind == FINDING_DEADLOCK;
    VEC_EACH (call, &model->blocked)
        *map_slot(&stuck, call->object) = deadlocked;
    VEC_EACH (total, &model->totals.call_totals)
        if (total->action == ACTION_SHARED_LOCK && !map_get(&stuck, total->object)) {
            VEC_PUSH(&pool->waits, *total);
            *map_slot(&pool->contexts, total->holder_context) = 1;
        }
    map_free(&stuck);
}

/* Workers may come and go, so what counts is how many lived at once. */
static void count_waiters(const struct model *model, struct pool *pool)
{
    struct map counted = {0};
    VEC_EACH (wait, &pool->waits) {
        const struct model_process *process = &model->processes.items[wait->process];
        struct crowd *crowd = crowd_of(pool, wait->object);
        uint32_t *threads = map_slot(&counted, (uint64_t)wait->process << 32 | wait->object);
        if (wait->threads > *threads) {
            crowd->thread_ns += (double)(wait->threads - *threads) * (double)lifetime_ns(process);
            *threads = wait->threads;
        }
        lower_to(&crowd->start_ns, process->start_ns);
        raise_to(&crowd->end_ns, process->end_ns);
    }
    map_free(&counted);
    VEC_EACH (wait, &pool->waits) {
        const struct crowd *crowd = crowd_of(pool, wait->object);
        double span_ns = fmax((double)time_between(crowd->start_ns, crowd->end_ns), 1);
        wait->threads = (uint32_t)fmin(fmax(round(crowd->thread_ns / span_ns), 1), INT32_MAX);
    }
}

static process_id longest_waiter(const struct model *model, const struct pool *pool)
{
    uint64_t *waited_ns = xcalloc(model->processes.count, sizeof *waited_ns);
    process_id longest = 0;
    VEC_EACH (wait, &pool->waits) {
        waited_ns[wait->process] += wait->total_ns;
        if (!model->processes.items[wait->process].is_group &&
            waited_ns[wait->process] > waited_ns[longest])
            longest = wait->process;
    }
    free(waited_ns);
    return longest;
}

void shared_locks_examine(struct analysis *analysis,
                          void (*examine)(struct analysis *analysis, const struct subject *subject))
{
    const struct model *model = analysis->model;
    struct pool pool = {0};
    collect_waits(analysis, &pool);
    count_waiters(model, &pool);
    process_id id = longest_waiter(model, &pool);
    const struct model_process *process = &model->processes.items[id];
    struct subject subject = {.id = id,
                              .process = process,
                              .lifetime_ns = lifetime_ns(process),
                              .active_end_ns = process->end_ns,
                              .threads = 1,
                              .first_finding = analysis->findings->list.count};
    /* NOLINTBEGIN(bugprone-sizeof-expression): the items are pointers. */
    VEC_EACH (wait, &pool.waits) {
        wait->action = ACTION_OTHER;
        subject.threads = wait->threads > subject.threads ? wait->threads : subject.threads;
        VEC_PUSH(&subject.totals, wait);
    }
    VEC_EACH (total, &model->totals.call_totals)
        if (total->category != CATEGORY_LOCK && map_get(&pool.contexts, total->stack))
            VEC_PUSH(&subject.totals, total);
    /* NOLINTEND(bugprone-sizeof-expression) */
    if (subject.lifetime_ns)
        examine(analysis, &subject);
    VEC_FREE(&subject.totals);
    VEC_FREE(&pool.waits);
    VEC_FREE(&pool.crowds);
    map_free(&pool.crowd_places);
    map_free(&pool.contexts);
}
