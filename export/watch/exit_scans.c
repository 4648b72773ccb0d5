#include "export/watch/exit_scans.h"

#include "export/proc/clock.h"
#include "export/recording/mailbox.h"
#include "export/recording/processes.h"
#include "preload/format/scan_cost.h"
#include "preload/format/scan_handshake.h"

/* A watcher that was killed may have collected requests, whose processes still wait. */
void exit_scans_open(struct exit_scans *scans, struct recording_file *file,
                     struct symbolizer *symbolizer)
{
    *scans = (struct exit_scans){.file = file, .symbolizer = symbolizer};
    struct process_list processes = recording_processes(file, 0);
    VEC_EACH (where, &processes.records) {
        const struct recorded_process *process = recording_process(file, *where);
        if (scan_handshake_state(process) == SCAN_ASKED || scan_handshake_holds(process))
            VEC_PUSH(&scans->queue, (struct exit_request){*where, 0});
    }
    scans->asked_count = scans->queue.count;
    VEC_FREE(&processes.records);
}

static void collect_requests(struct exit_scans *scans)
{
    ref where = scan_handshake_collect(scans->file->header);
    if (!where)
        return;
    recording_refresh(scans->file);
    VEC(ref) newest_first = {0};
    for (struct recorded_process *process; (process = recording_process(scans->file, where));
         where = scan_handshake_collect_next(process))
        VEC_PUSH(&newest_first, where);
    for (size_t i = newest_first.count; i-- > 0; scans->asked_count++)
        VEC_PUSH(&scans->queue, (struct exit_request){newest_first.items[i], scans->work_ns});
    VEC_FREE(&newest_first);
}

/* Many processes that end at once each get their scan. But if they keep coming faster than one
 * watcher can scan them, waiting would slow the whole tree. */
static bool is_overloaded(const struct exit_scans *scans)
{
    enum { BURST_NS = 1000000000 };
    uint64_t age_ns =
        recording_clock_now(scans->file).boottime_ns - scans->file->header->first_clock.boottime_ns;
    return scans->work_ns > BURST_NS + age_ns / 100 * SCAN_PERCENT_OF_LIFE;
}

/* Lets go of those that have waited for other scans longer than their own may take. A first run
 * keeps its place. */
static void decline_overdue(struct exit_scans *scans)
{
    if (!exit_scans_are_behind(scans) || !is_overloaded(scans))
        return;
    for (size_t i = scans->queue_done; i < scans->queue.count; i++) {
        const struct exit_request *request = &scans->queue.items[i];
        struct recorded_process *process = recording_process(scans->file, request->process);
        if (scan_handshake_state(process) != SCAN_ASKED || process->flags & FIRST_RUN ||
            scans->work_ns - request->work_before_ns <=
                scan_allowed_ns(scans->file->header, process, process->end))
            continue;
        scan_handshake_decline(process);
        mailbox_advance(scan_handshake_release_word(process));
    }
}

static void count_work(struct exit_scans *scans)
{
    uint64_t job_ns = side_job_cpu_ns(&scans->scan.job);
    if (job_ns > scans->job_ns) {
        scans->work_ns += job_ns - scans->job_ns;
        scans->job_ns = job_ns;
    }
}

/* A small scan is done before this returns. */
static void start(struct exit_scans *scans)
{
    uint64_t before_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
    scan_start(&scans->scan, &scans->file->header->mailbox.bell);
    scans->work_ns += clock_ns(CLOCK_THREAD_CPUTIME_ID) - before_ns;
    scans->job_ns = 0;
}

/* Returns whether there is a process to scan. */
static bool take_next(struct exit_scans *scans)
{
    while (!scans->scan.process && exit_scans_are_behind(scans)) {
        ref where = scans->queue.items[scans->queue_done++].process;
        struct recorded_process *process = recording_process(scans->file, where);
        if (scan_handshake_take(process))
            scans->scan = (struct scan){.file = scans->file,
                                        .process = where,
                                        .pid = recorded_process_pid(scans->file->header, process)};
        else
            scans->done_count++;
    }
    if (scans->queue_done == scans->queue.count)
        scans->queue_done = scans->queue.count = 0;
    return scans->scan.process;
}

/* Debug data is given up before a scan is. */
static void finish(struct exit_scans *scans)
{
    struct recorded_process *process = recording_process(scans->file, scans->scan.process);
    scans->is_second_try = scan_finish(&scans->scan, &scans->results) == SCAN_NO_MEMORY &&
                           !scans->is_second_try && scan_handshake_holds(process) &&
                           !symbolizer_release_memory(scans->symbolizer);
    if (scans->is_second_try)
        return;
    mailbox_advance(scan_handshake_release_word(process));
    scans->scan.process = 0;
    scans->done_count++;
}

void exit_scans_advance(struct exit_scans *scans, bool may_start)
{
    count_work(scans);
    collect_requests(scans);
    decline_overdue(scans);
    struct side_job *job = &scans->scan.job;
    while (!side_job_runs(job)) {
        if (job->state != SIDE_JOB_NONE)
            finish(scans);
        if (!may_start || !take_next(scans) ||
            (scans->is_second_try && !symbolizer_release_memory(scans->symbolizer)))
            return;
        start(scans);
        decline_overdue(scans);
    }
}
