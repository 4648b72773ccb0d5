#include "export/analysis/base/service.h"

#include <signal.h>

static const double MIN_IDLING_TIME = 0.4; /* of its life, from the first such call to the last */
static const double MAX_JOB_WAITING_SHARE = 0.25; /* of the time of the thread that works most */

bool subject_works_in_rounds(const struct subject *subject)
{
    struct heap_flow sum = {0};
    VEC_EACH (site, &subject->sites) {
        sum.allocated_bytes += (*site)->at_peak.allocated_bytes;
        sum.freed_bytes += (*site)->at_peak.freed_bytes;
        sum.allocations += (*site)->at_peak.allocations;
        sum.frees += (*site)->at_peak.frees;
    }
    const struct model_heap *heap = &subject->process->heap;
    return sum.frees > sum.allocations / 2 || sum.freed_bytes > sum.allocated_bytes / 3 * 2 ||
           heap->allocated_bytes / 4 > heap->peak_bytes;
}

static bool recur(const struct subject *subject, const struct model_call_total *calls,
                  uint64_t count)
{
    return count >= MIN_IDLE_CALLS &&
           subject_progress(subject, calls->last_ns) - subject_progress(subject, calls->first_ns) >=
               MIN_IDLING_TIME;
}

/* A thread that shows progress, keeps watch or backs off sleeps beside others that work without a
 * pause. One that does much work too is told from the hardest by sleeping longer than that did. */
static bool is_beside_the_work(const struct analysis *analysis, const struct subject *subject,
                               const struct model_call_total *wait)
{
    const struct model_time *worker = subject->hardest;
    if (!worker)
        return false;
    double paused_ns = (double)time_between(subject->handover_ns, worker->wait_ns);
    return paused_ns < MAX_JOB_WAITING_SHARE * (double)time_whole_ns(worker) &&
           (cost_spares_busy_threads(&analysis->costs, wait) ||
            cost_of(&analysis->costs, wait).blocked_ns > 2 * paused_ns);
}

/* A runtime's timer ticks beside a job too, and an eventfd brings word from its own threads. */
static bool is_own_event(const struct analysis *analysis, const struct subject *subject,
                         const struct model_call_total *read)
{
    VEC_EACH (write, &subject->totals)
        if ((*write)->action == ACTION_WRITE && (*write)->object == read->object)
            return true;
    return cost_spares_busy_threads(&analysis->costs, read) &&
           is_beside_the_work(analysis, subject, read);
}

static struct model_call_total requests_of(const struct analysis *analysis,
                                           const struct subject *subject)
{
    struct model_call_total requests = {.first_ns = UINT64_MAX};
    VEC_EACH (row, &subject->totals) {
        const struct model_call_total *total = *row;
        bool reads = total->action == ACTION_READ && total->file_kind != FILE_PIPE &&
                     file_is_channel(total->file_kind) &&
                     !(total->file_kind == FILE_EVENTS && is_own_event(analysis, subject, total));
        if (!(total->traits & TRAIT_NESTED) && (reads || total->traits & TRAIT_ACCEPTS))
            row_add(call_total_fields, &requests, total);
    }
    return requests;
}

bool subject_takes_requests(const struct analysis *analysis, const struct subject *subject)
{
    return requests_of(analysis, subject).count;
}

/* A job waits too: for its own threads, for its children, and for the pipe that its input comes
 * through. None of those waits is idle. */
static bool keeps_waiting(const struct analysis *analysis, const struct subject *subject)
{
    struct model_call_total requests = requests_of(analysis, subject);
    struct model_call_total waits = {.first_ns = UINT64_MAX};
    VEC_EACH (total, &subject->totals)
        if (!((*total)->traits & TRAIT_NESTED) && (*total)->idle_waits > 1 &&
            !is_beside_the_work(analysis, subject, *total))
            row_add(call_total_fields, &waits, *total);
    return recur(subject, &requests, requests.count) || recur(subject, &waits, waits.idle_waits);
}

bool subject_is_service(const struct analysis *analysis, const struct subject *subject)
{
    const struct model_process *process = subject->process;
    /* A job whose reader has had enough ends by SIGPIPE. */
    if (process->end == END_EXIT || process->end == END_EXEC ||
        (process->end == END_SIGNAL && process->end_code == SIGPIPE))
        return keeps_waiting(analysis, subject);
    /* One that only loaded its data, and has been idle since, has served nobody yet. */
    return subject->active_end_ns == process->end_ns || subject->waits >= MIN_IDLE_CALLS ||
           subject_works_in_rounds(subject) || keeps_waiting(analysis, subject);
}

function_id thread_entry_of(const struct program *program, stack_id stack)
{
    return program_function(program, program_start_function(program, stack));
}

/* A runtime may start all its threads in one function, which then does not tell them apart. */
static struct map entries_beside_the_work(const struct analysis *analysis,
                                          const struct subject *subject, bool must_recur)
{
    struct map entries = {0}, busy_entries = {0};
    VEC_EACH (time, &subject->call_times)
        if ((*time)->is_busy)
            *map_slot(&busy_entries, thread_entry_of(&analysis->program, (*time)->stack)) = 1;
    VEC_EACH (row, &subject->totals) {
        const struct model_call_total *wait = *row;
        if (!wait->idle_waits || (must_recur && !recur(subject, wait, wait->idle_waits)) ||
            !is_beside_the_work(analysis, subject, wait))
            continue;
        function_id entry = thread_entry_of(&analysis->program, wait->stack);
        if (!map_get(&busy_entries, entry) || !cost_spares_busy_threads(&analysis->costs, wait))
            *map_slot(&entries, entry) = 1;
    }
    map_free(&busy_entries);
    return entries;
}

struct map subject_waiting_threads(const struct analysis *analysis, const struct subject *subject)
{
    return entries_beside_the_work(analysis, subject, true);
}

struct map subject_side_threads(const struct analysis *analysis, const struct subject *subject)
{
    return subject->hardest_is_main && !subject_is_service(analysis, subject)
               ? entries_beside_the_work(analysis, subject, false)
               : (struct map){0};
}
