#include "export/analysis/base/subject.h"

#include <math.h>

#include "export/base/numbers.h"
#include "symbolize/base/memory.h"

enum { MIN_IDLE_FRACTION = 8 }; /* an eighth of its life */

/* For a process that is in no traced call, as in pause: it is idle if it has used no CPU since. */
static uint64_t last_sign_of_life_ns(const struct subject *subject)
{
    const struct model_process *process = subject->process;
    uint64_t latest_ns = process->heap.peak_ns;
    VEC_EACH (total, &subject->totals)
        raise_to(&latest_ns, (*total)->last_ns);
    bool idle = process->cpu_ns && process->cpu_ns < time_between(process->start_ns, latest_ns) &&
                process->cpu_ns < time_between(latest_ns, process->end_ns);
    return idle ? latest_ns : process->end_ns;
}

/* Time spent idle at the end says nothing about whether memory had levelled off. */
static uint64_t active_end_ns(const struct subject *subject)
{
    if (subject->process->end == END_EXIT || subject->process->end == END_EXEC)
        return subject->process->end_ns;
    if (!subject->blocked.count)
        return last_sign_of_life_ns(subject);
    struct map threads = {0};
    uint64_t latest_ns = subject->process->start_ns;
    VEC_EACH (call, &subject->blocked) {
        map_slot(&threads, (*call)->thread);
        raise_to(&latest_ns, (*call)->start_ns);
    }
    bool idle = threads.count && threads.count >= subject->threads &&
                time_between(latest_ns, subject->process->end_ns) >
                    subject->lifetime_ns / MIN_IDLE_FRACTION;
    map_free(&threads);
    return idle ? latest_ns : subject->process->end_ns;
}

struct subject *subjects_gather(const struct model *model)
{
    struct subject *subjects = xcalloc(model->processes.count, sizeof *subjects);
    /* NOLINTBEGIN(bugprone-sizeof-expression): the items are pointers. */
    VEC_EACH (site, &model->totals.heap_sites)
        VEC_PUSH(&subjects[site->process].sites, site);
    VEC_EACH (total, &model->totals.call_totals) {
        VEC_PUSH(&subjects[total->process].totals, total);
        if (total->category == CATEGORY_WAIT)
            subjects[total->process].waits += total->count;
        if (total->category == CATEGORY_WAIT && total->traits & TRAIT_HANDS_OVER)
            subjects[total->process].handover_ns += total->total_ns;
    }
    VEC_EACH (descriptor, &model->totals.descriptors)
        VEC_PUSH(&subjects[descriptor->process].descriptors, descriptor);
    VEC_EACH (time, &model->totals.call_times)
        VEC_PUSH(&subjects[time->process].call_times, time);
    VEC_EACH (stall, &model->totals.stalls)
        VEC_PUSH(&subjects[stall->process].stalls, stall);
    VEC_EACH (spin, &model->totals.spins)
        VEC_PUSH(&subjects[spin->process].spins, spin);
    VEC_EACH (unreaped, &model->totals.unreaped)
        VEC_PUSH(&subjects[unreaped->process].unreaped, unreaped);
    VEC_EACH (call, &model->blocked)
        VEC_PUSH(&subjects[model->threads.items[call->thread].process].blocked, call);
    VEC_EACH (site, &model->totals.scan_sites) {
        struct subject *subject = &subjects[site->process];
        VEC_PUSH(&subject->scan_sites, site);
        *map_slot(&subject->scan_places, site->stack) = subject->scan_sites.count;
    }
    VEC_EACH (recent, &model->totals.recent_heaps) {
        struct subject *subject = &subjects[recent->process];
        VEC_PUSH(&subject->recent_heaps, recent);
        *map_slot(&subject->recent_places, recent->stack) = subject->recent_heaps.count;
    }
    /* NOLINTEND(bugprone-sizeof-expression) */
    VEC_EACH (thread, &model->threads) {
        struct subject *subject = &subjects[thread->process];
        subject->threads++;
        if (!subject->hardest || thread->time.running_ns > subject->hardest->running_ns) {
            subject->hardest = &thread->time;
            subject->hardest_is_main =
                thread->tid == model->processes.items[thread->process].timeline_pid;
        }
    }
    VEC_EACH (counter, &model->counters)
        subjects[counter->process].counters[counter->kind] = counter;
    for (process_id id = 0; id < model->processes.count; id++) {
        struct subject *subject = &subjects[id];
        subject->id = id;
        subject->process = &model->processes.items[id];
        subject->lifetime_ns = time_between(subject->process->start_ns, subject->process->end_ns);
        subject->active_end_ns = active_end_ns(subject);
        subjects[subject->process->parent].children++;
    }
    return subjects;
}

void subject_free(struct subject *subject)
{
    VEC_FREE(&subject->sites);
    VEC_FREE(&subject->totals);
    VEC_FREE(&subject->descriptors);
    VEC_FREE(&subject->blocked);
    VEC_FREE(&subject->call_times);
    VEC_FREE(&subject->stalls);
    VEC_FREE(&subject->spins);
    VEC_FREE(&subject->unreaped);
    VEC_FREE(&subject->scan_sites);
    map_free(&subject->scan_places);
    VEC_FREE(&subject->recent_heaps);
    map_free(&subject->recent_places);
}

double subject_progress(const struct subject *subject, uint64_t time_ns)
{
    uint64_t start_ns = subject->process->start_ns;
    uint64_t length_ns = time_between(start_ns, subject->active_end_ns);
    return length_ns ? fmin((double)time_between(start_ns, time_ns) / (double)length_ns, 1) : 1;
}

const struct model_scan_site *subject_scan(const struct subject *subject, stack_id stack)
{
    static const struct model_scan_site nothing;
    uint32_t place = map_get(&subject->scan_places, stack);
    return place ? subject->scan_sites.items[place - 1] : &nothing;
}

const struct model_recent_heap *subject_recent_heap(const struct subject *subject, stack_id stack)
{
    uint32_t place = map_get(&subject->recent_places, stack);
    return place ? subject->recent_heaps.items[place - 1] : NULL;
}
