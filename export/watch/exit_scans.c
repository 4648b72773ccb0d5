#include "export/watch/exit_scans.h"

#include "export/recording/mailbox.h"
#include "export/recording/processes.h"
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
            VEC_PUSH(&scans->queue, *where);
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
        VEC_PUSH(&scans->queue, newest_first.items[i]);
    VEC_FREE(&newest_first);
}

/* Returns whether there is a process to scan. */
static bool take_next(struct exit_scans *scans)
{
    while (!scans->scan.process && scans->queue_done < scans->queue.count) {
        ref where = scans->queue.items[scans->queue_done++];
        if (scan_handshake_take(recording_process(scans->file, where)))
            scans->scan = (struct scan){.file = scans->file, .process = where};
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
    collect_requests(scans);
    struct side_job *job = &scans->scan.job;
    while (!side_job_runs(job)) {
        if (job->state != SIDE_JOB_NONE)
            finish(scans);
        if (!may_start || !take_next(scans) ||
            (scans->is_second_try && !symbolizer_release_memory(scans->symbolizer)))
            return;
        scan_start(&scans->scan, &scans->file->header->mailbox.bell);
    }
}
