/* What a rule examines: one process, with its rows of the model. */
#pragma once

#include "export/model/model.h"

struct subject {
    process_id id;
    const struct model_process *process;
    uint64_t lifetime_ns;
    uint64_t active_end_ns; /* when its last thread blocked for good, or else its end */
    uint64_t waits;         /* sleeps, polls and the like */
    uint64_t handover_ns;   /* in the waits that only pass a lock on, and so are no pause */
    const struct model_time *hardest; /* of the thread that ran longest; may be NULL */
    bool hardest_is_main;
    uint32_t threads, children;
    VEC(const struct model_heap_site *) sites;
    VEC(const struct model_call_total *) totals;
    VEC(const struct model_descriptor *) descriptors;
    VEC(const struct model_blocked *) blocked;
    VEC(const struct model_scan_site *) scan_sites;
    VEC(const struct model_call_time *) call_times;
    VEC(const struct model_stall *) stalls;
    VEC(const struct model_spin *) spins;
    VEC(const struct model_unreaped *) unreaped;
    VEC(const struct model_recent_heap *) recent_heaps;
    struct map recent_places; /* by stack, its place among those, plus one */
    struct map scan_places;   /* the same for `scan_sites` */
    const struct model_counter *counters[COUNTER_KINDS]; /* each may be NULL */
    size_t first_finding;
};

/* Returns one for each process, by its id. Each needs subject_free, and the array free. */
struct subject *subjects_gather(const struct model *model);
void subject_free(struct subject *subject);

/* How far through the subject's active life a time is, from 0 to 1. */
double subject_progress(const struct subject *subject, uint64_t time_ns);

/* What the scan found for a stack; all zeros if nothing, or if there was none. */
const struct model_scan_site *subject_scan(const struct subject *subject, stack_id stack);

/* NULL if the stack's heap has not changed lately. */
const struct model_recent_heap *subject_recent_heap(const struct subject *subject, stack_id stack);

/* Whether memory that was seen to pile up is a real gain. An attach does not see the older blocks
 * go, so there a full cache that turns over seems to grow. */
static inline bool subject_could_gain(const struct subject *subject, double bytes)
{
    return !subject->process->attach.is_partial ||
           (double)subject->process->attach.gained_bytes >= bytes / 2;
}
