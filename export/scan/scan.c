#include "export/scan/scan.h"

#include <errno.h>
#include <limits.h>
#include <signal.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "export/recording/processes.h"
#include "export/scan/results.h"
#include "export/scan/suspects.h"
#include "preload/format/scan_cost.h"

/* A running process is looked at until two looks in a row agree. */
enum { LEAST_PASSES = 3, MOST_PASSES = 8, PASS_GAP_US = 10000 };

struct job {
    struct recording_file *file;
    ref where;
    uint64_t allowed_ns, deadline_ns;
};

/* The mapping may move between two calls. */
static struct recorded_process *process_of(const struct job *job)
{
    return recording_record(job->file, job->where, sizeof(struct recorded_process));
}

static void set_limits(struct job *job, bool scans_all)
{
    const struct recording_header *header = job->file->header;
    const struct recorded_process *process = process_of(job);
    job->allowed_ns = scans_all
                          ? UINT64_MAX
                          : scan_allowed_ns(header, process, process->outer_pid == header->root_pid,
                                            recording_clock_now(job->file).ticks);
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    if (job->allowed_ns != UINT64_MAX)
        job->deadline_ns = now.tv_sec * 1000000000ull + now.tv_nsec + job->allowed_ns;
}

static enum scan_outcome copy(const struct job *job, struct pass *pass, struct suspects *suspects)
{
    enum scan_outcome outcome = pass_open(pass, process_of(job));
    if (outcome != SCAN_DONE)
        return outcome;
    uint64_t cost_ns = scan_cost_ns(memory_bytes_to_read(&pass->memory));
    if (cost_ns * (suspects ? LEAST_PASSES : 1) > job->allowed_ns)
        return SCAN_PASSED_OVER;
    pass->threads = threads_list(&pass->memory, !suspects);
    if (suspects)
        suspects_judge_threads(suspects, &pass->threads, job->file, process_of(job));
    pass->graph.deadline_ns = job->deadline_ns;
    return pass_copy(pass, suspects) ? SCAN_DONE : SCAN_NO_MEMORY;
}

static void finish(const struct job *job, struct pass *pass, enum scan_outcome outcome,
                   struct scans *scans)
{
    struct scanned *scanned =
        VEC_AT_KEY(&scans->all, &scans->by_process, job->where, (struct scanned){0});
    scanned->scan.outcome = pass->graph.is_late ? SCAN_PASSED_OVER : outcome;
    recording_refresh(job->file);
    if (scanned->scan.outcome == SCAN_DONE)
        results_collect(pass, job->file, scanned);
    pass_close(pass);
}

static void scan_one_exiting(struct job *job, struct scans *scans)
{
    struct pass pass;
    set_limits(job, false);
    enum scan_outcome outcome = copy(job, &pass, NULL);
    struct recorded_process *process = process_of(job);
    /* One that has been killed, or has given up on us, was not there for all of the copy. */
    uint64_t word;
    if (outcome == SCAN_DONE &&
        (process->scan_state != SCAN_TAKEN ||
         !memory_fetch(&pass.memory, process->scan_guide, &word, sizeof word)))
        outcome = SCAN_NO_WATCHER;
    process->scan_released = true;
    syscall(SYS_futex, &process->scan_released, FUTEX_WAKE, INT_MAX);
    if (outcome == SCAN_DONE)
        pass_mark(&pass, process->exit_frame);
    finish(job, &pass, outcome, scans);
}

void scan_exiting(struct recording_file *file, struct scans *scans)
{
    if (!file->header->last_scan_request)
        return;
    struct job job = {.file = file, .where = atomic_exchange(&file->header->last_scan_request, 0)};
    recording_refresh(file);
    for (struct recorded_process *process; (process = process_of(&job));) {
        ref next = process->next_scan_request;
        process->next_scan_request = 0; /* so that a scribbled list ends */
        uint32_t asked = SCAN_ASKED;
        if (atomic_compare_exchange_strong(&process->scan_state, &asked, SCAN_TAKEN)) {
            syscall(SYS_futex, &process->scan_state, FUTEX_WAKE, INT_MAX);
            scan_one_exiting(&job, scans);
        }
        job = (struct job){.file = file, .where = next};
    }
}

static void scan_one_running(struct job *job, struct scans *scans)
{
    struct suspects suspects = {0};
    struct pass pass;
    enum scan_outcome outcome;
    for (int count = 1; (outcome = copy(job, &pass, &suspects)) == SCAN_DONE; count++) {
        pass_mark(&pass, 0);
        bool is_settled = suspects_narrow(&suspects, &pass);
        if (pass.graph.is_late || !suspects.list.count || count == MOST_PASSES ||
            (is_settled && count >= LEAST_PASSES))
            break;
        pass_close(&pass);
        usleep(PASS_GAP_US);
    }
    if (outcome == SCAN_DONE)
        suspects_acquit_others(&suspects, &pass, job->file);
    suspects_free(&suspects);
    /* If it has ended meanwhile, its record says why there is no scan. */
    if (outcome != SCAN_REFUSED || kill(process_of(job)->outer_pid, 0) == 0 || errno == EPERM)
        finish(job, &pass, outcome, scans);
    else
        pass_close(&pass);
}

void scan_running(struct recording_file *file, struct scans *scans, bool scans_all)
{
    struct map pids = {0};
    recording_refresh(file);
    struct process_list processes = recording_processes(file, 0);
    VEC_EACH (where, &processes.records) {
        struct job job = {.file = file, .where = *where};
        const struct recorded_process *process = process_of(&job);
        enum scan_obstacle obstacle = scan_obstacle(file->header, process);
        /* The list has the latest image of each pid first. */
        if (process->origin != ORIGIN_SPAWN && process->outer_pid > 0 &&
            !(*map_slot(&pids, process->outer_pid))++ && recorded_process_runs(process) &&
            (!obstacle || (obstacle == OBSTACLE_OFF && scans_all))) {
            set_limits(&job, scans_all);
            scan_one_running(&job, scans);
        }
    }
    VEC_FREE(&processes.records);
    map_free(&pids);
}
