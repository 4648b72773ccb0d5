#include "export/analysis/base/cost.h"

#include <math.h>

#include "export/base/numbers.h"

enum { AWAKE_CALL_NS = 10000 }; /* a call that does not sleep seldom takes longer */

static bool has_budget(const struct model_process *process)
{
    return time_whole_ns(&process->time) > 0;
}

static uint64_t site_key(process_id process, stack_id stack, string_id name)
{
    return hash_mix(hash_mix(0, (uint64_t)stack << 32 | name), process);
}

static struct site_time *site_at(struct costs *costs, uint64_t key)
{
    return VEC_AT_KEY(&costs->sites, &costs->places, key, (struct site_time){0});
}

static struct site_time site_of(const struct costs *costs, process_id process,
                                const struct model_call_total *total)
{
    uint32_t place = map_get(&costs->places, site_key(process, total->stack, total->name));
    return place ? costs->sites.items[place - 1] : (struct site_time){0};
}

/* What is left of the run once all work, and all waits for a core, are taken out is idle on any
 * machine. The rest shrinks by the share of those waits. */
static void measure_run(struct costs *costs)
{
    const struct model *model = costs->model;
    double work_ns = 0, wanted_ns = 0;
    VEC_EACH (process, &model->processes) {
        double own_ns = has_budget(process) ? (double)process->work_ns
                        : model->narrowed   ? 0
                                            : (double)process->cpu_ns;
        work_ns += own_ns;
        wanted_ns += own_ns + (double)process->time.runnable_ns;
    }
    double whole_ns = (double)time_between(model->run.start_ns, model->run.end_ns);
    double idle_ns = fmax(whole_ns - wanted_ns, 0);
    costs->run_ns = fmax(idle_ns + (whole_ns - idle_ns) * work_ns / fmax(wanted_ns, 1), 1);
    VEC_EACH (thread, &model->threads)
        costs->run_ns = fmax(costs->run_ns, fmin((double)thread->time.running_ns, whole_ns));
    costs->serial_ns = fmax(idle_ns + work_ns, 1);
}

void costs_count(struct costs *costs, const struct model *model)
{
    *costs = (struct costs){.model = model};
    measure_run(costs);
    VEC_EACH (total, &model->totals.call_totals)
        site_at(costs, site_key(0, total->stack, total->name))->count += (double)total->count;
    VEC_EACH (time, &model->totals.call_times) {
        if (!has_budget(&model->processes.items[time->process]))
            continue;
        struct site_time *site = site_at(costs, site_key(time->process, time->stack, time->name));
        site->total_ns += (double)time->total_ns;
        site->running_ns += (double)time->running_ns;
        site->blocked_ns += (double)time->blocked_ns;
        site->count += (double)time->count;
        site->busy_count += time->is_busy ? (double)time->count : 0;
    }
}

void costs_free(struct costs *costs)
{
    map_free(&costs->places);
    VEC_FREE(&costs->sites);
}

struct cost cost_of(const struct costs *costs, const struct model_call_total *total)
{
    struct site_time site = site_of(costs, total->process, total);
    double ns = (double)total->total_ns;
    if (site.total_ns > 0)
        return (struct cost){ns * fmin(site.running_ns / site.total_ns, 1),
                             ns * fmin(site.blocked_ns / site.total_ns, 1)};
    double running_ns = fmin(ns, (double)total->count * AWAKE_CALL_NS);
    return (struct cost){running_ns, ns - running_ns};
}

bool cost_spares_busy_threads(const struct costs *costs, const struct model_call_total *total)
{
    struct site_time site = site_of(costs, total->process, total);
    return site.count > 0 && site.busy_count == 0;
}

double cost_share_of_run(const struct costs *costs, const struct model_call_total *total, double ns,
                         uint32_t threads)
{
    double own_calls = site_of(costs, total->process, total).count;
    double copies = own_calls > 0 ? fmax(site_of(costs, 0, total).count / own_calls, 1) : 1;
    return fmin(fmax(ns / fmax(threads, 1) / costs->run_ns, ns * copies / costs->serial_ns), 1);
}

double cost_of_process_ns(const struct costs *costs, const struct model_process *process)
{
    uint64_t start_ns = process->start_ns, end_ns = process->end_ns;
    raise_to(&start_ns, costs->model->run.start_ns);
    lower_to(&end_ns, costs->model->run.end_ns);
    return (double)(has_budget(process) ? process->work_ns : time_between(start_ns, end_ns));
}

double cost_share_on_core(const struct model_process *process)
{
    const struct model_time *time = &process->busy_time;
    double wanted_ns = (double)time->running_ns + (double)time->runnable_ns;
    return wanted_ns > 0 ? (double)time->running_ns / wanted_ns : 1;
}

unsigned cost_percent(double share)
{
    return (unsigned)fmin(fmax(round(100 * share), 1), 99);
}
