#include "export/analysis/rules/memory/service.h"

#include <signal.h>

enum {
    /* An event loop polls more than once for a read, and a shell asks until no child is left. */
    CALLS_PER_PIPE_READ = 3,
    CALLS_PER_CHILD = 2,
};

static const double MIN_IDLING_TIME = 0.4; /* of its life, from the first such call to the last */
static const double MAX_JOB_WAITING_SHARE = 0.25; /* of the time of the threads that do the work */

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
                  uint64_t explained)
{
    return calls->count >= explained + MIN_IDLE_CALLS &&
           subject_progress(subject, calls->last_ns) - subject_progress(subject, calls->first_ns) >=
               MIN_IDLING_TIME;
}

/* Waits for other threads have one of these traits, and sleeps and polls have none. */
static bool goes_back_to_wait(const struct model_call_total *total)
{
    return total->category == CATEGORY_WAIT && total->count > 1 &&
           !(total->traits & (TRAIT_AWAITS_SIGNAL | TRAIT_AWAITS_POST | TRAIT_TIMED));
}

/* A thread that shows progress or keeps watch sleeps beside others that work without a pause. */
static bool is_beside_the_work(const struct analysis *analysis, const struct subject *subject,
                               const struct model_call_total *wait)
{
    const struct model_time *busy = &subject->process->busy_time;
    return !cost_falls_on_busy_threads(&analysis->costs, wait) &&
           (double)busy->wait_ns < MAX_JOB_WAITING_SHARE * (double)time_whole_ns(busy);
}

/* A job waits too: for its own threads, for its children, and for the pipe that its input comes
 * through. */
static bool keeps_waiting(const struct analysis *analysis, const struct subject *subject)
{
    struct model_call_total requests = {.first_ns = UINT64_MAX}, waits = requests;
    uint64_t pipe_reads = 0;
    VEC_EACH (row, &subject->totals) {
        const struct model_call_total *total = *row;
        enum file_kind read_from = total->action == ACTION_READ ? total->file_kind : FILE_UNKNOWN;
        if (total->traits & TRAIT_NESTED)
            continue;
        if (read_from == FILE_PIPE)
            pipe_reads += total->count;
        else if (total->traits & TRAIT_ACCEPTS || file_is_channel(read_from))
            row_add(call_total_fields, &requests, total);
        else if (goes_back_to_wait(total) && !is_beside_the_work(analysis, subject, total))
            row_add(call_total_fields, &waits, total);
    }
    return recur(subject, &requests, 0) ||
           recur(subject, &waits,
                 CALLS_PER_PIPE_READ * pipe_reads + CALLS_PER_CHILD * (uint64_t)subject->children +
                     (subject->threads ? subject->threads - 1 : 0));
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

struct map subject_waiting_threads(const struct analysis *analysis, const struct subject *subject)
{
    struct map entries = {0};
    VEC_EACH (total, &subject->totals)
        if (goes_back_to_wait(*total) && recur(subject, *total, 0) &&
            is_beside_the_work(analysis, subject, *total))
            *map_slot(&entries, thread_entry_of(&analysis->program, (*total)->stack)) = 1;
    return entries;
}
