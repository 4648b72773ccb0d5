#include "export/model/time.h"

#include "export/model/table.h"
#include "symbolize/base/vec.h"

static const double BUSY_SHARE = 0.8; /* of all the work */
enum { LIFE_PER_WORK = 8 };           /* one with less work than that mostly waits */

void time_add(struct model_time *sum, const struct model_time *time)
{
    struct row_with_time {
        struct model_time time;
    };
#define ROW struct row_with_time
    static const struct field fields[] = {TIME_FIELDS(time), {0}};
#undef ROW
    row_add(fields, sum, time);
}

static int most_first(const void *left, const void *right)
{
    return COMPARE(*(const uint64_t *)right, *(const uint64_t *)left);
}

/* The work of the least of the largest workers that together do most of it. */
static uint64_t least_busy_work_ns(const struct worker *workers, size_t count)
{
    VEC(uint64_t) amounts = {0};
    double left_ns = 0;
    for (size_t i = 0; i < count; i++) {
        VEC_PUSH(&amounts, workers[i].work_ns);
        left_ns += BUSY_SHARE * (double)workers[i].work_ns;
    }
    VEC_SORT(&amounts, most_first);
    uint64_t least_ns = 0;
    for (size_t i = 0; i < amounts.count && left_ns > 0; i++)
        left_ns -= (double)(least_ns = amounts.items[i]);
    VEC_FREE(&amounts);
    return least_ns;
}

/* A parent's wait for its children explains less than what they waited for. */
static bool explains_more(const struct worker *a, const struct worker *b)
{
    return a->has_children != b->has_children ? b->has_children : a->work_ns > b->work_ns;
}

void workers_pick_busy(struct worker *workers, size_t count, uint64_t duration_ns)
{
    /* Those that are much like the least are its peers. */
    uint64_t least_ns = least_busy_work_ns(workers, count) / 2, busy_ns = 0;
    bool has_critical = false;
    for (struct worker *worker = workers; worker < workers + count; worker++)
        has_critical |= worker->is_critical && worker->life_ns;
    if (has_critical) {
        for (struct worker *worker = workers; worker < workers + count; worker++)
            worker->is_busy =
                worker->life_ns &&
                (worker->is_critical ||
                 (worker->work_ns >= least_ns &&
                  worker->work_ns >= (worker->life_ns - worker->runnable_ns) / LIFE_PER_WORK));
        return;
    }
    struct worker *idler = NULL;
    for (struct worker *worker = workers; worker < workers + count; worker++) {
        worker->is_busy = worker->life_ns && worker->work_ns >= least_ns;
        if (worker->is_busy)
            busy_ns += worker->life_ns;
        else if (worker->life_ns > duration_ns / 2 && (!idler || explains_more(worker, idler)))
            idler = worker;
    }
    /* If the busy ones lived for under half of the run, one long-lived worker explains the rest. */
    if (idler && busy_ns < duration_ns / 2)
        idler->is_busy = true;
}
