/* What calls cost a run, as if no thread had waited for a core: so a busy machine gives the same
 * answers. A model without a budget is judged by its wall times. */
#pragma once

#include "export/model/model.h"

struct cost {
    double running_ns, blocked_ns;
};

struct costs {
    const struct model *model;
    struct map places; /* by process, stack and call; process 0 has the sums of all */
    VEC(struct site_time { double total_ns, running_ns, blocked_ns, count, busy_count; }) sites;
    double run_ns;    /* how long the run would have taken with a core for each thread */
    double serial_ns; /* and with one core for all */
};

void costs_count(struct costs *costs, const struct model *model);
void costs_free(struct costs *costs);

/* Without a budget, all of a call that can have slept counts as blocked. */
struct cost cost_of(const struct costs *costs, const struct model_call_total *total);

/* Whether no thread that did the process's work made calls at this total's site. Without a budget
 * that is not known. */
bool cost_spares_busy_threads(const struct costs *costs, const struct model_call_total *total);

/* The share of the run that it would save if a process spent `ns` less in the calls at this total's
 * site, and other processes likewise. `threads` made them side by side. */
double cost_share_of_run(const struct costs *costs, const struct model_call_total *total, double ns,
                         uint32_t threads);

/* For how long the process ran or waited for a disk, or else lived in this part of the run. */
double cost_of_process_ns(const struct costs *costs, const struct model_process *process);

/* Of the time for which its busy threads could have run, the share for which they did. */
double cost_share_on_core(const struct model_process *process);

/* For a message: an estimate is never all or nothing. */
unsigned cost_percent(double share);
