#include "export/scan/scan.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "export/proc/clock.h"
#include "export/proc/pids.h"
#include "export/proc/probe.h"
#include "export/recording/mailbox.h"
#include "export/recording/processes.h"
#include "export/scan/allocators/bounded_heap.h"
#include "export/scan/allocators/glibc_malloc.h"
#include "export/scan/results.h"
#include "export/scan/suspects.h"
#include "preload/format/scan_cost.h"
#include "preload/format/scan_handshake.h"

/* A running process is looked at until some looks in a row clear none of the suspects. Once a look
 * has cleared any, the process is busy, and chance may keep one for a few more. */
enum { QUIET_PASSES = 2, QUIET_PASSES_IF_BUSY = 5, MOST_PASSES = 12, PASS_GAP_US = 10000 };

enum { NEEDED_DESCRIPTORS = 3 }; /* the memory, the page map, and one other file of /proc */

/* A scan, as its job sees it. */
struct scanner {
    const struct scan *scan;
    uint64_t allowed_ns, deadline_ns;
    struct pass pass;
};

/* The mapping may move between two calls. */
static struct recorded_process *process_of(const struct scan *scan)
{
    return recording_process(scan->file, scan->process);
}

/* Somebody has asked for a snapshot, and it holds nothing up: so even a young process gets time. */
static uint64_t time_limit_ns(const struct scan *scan)
{
    const struct recorded_process *process = process_of(scan);
    uint64_t end = scan->is_running ? recording_clock_now(scan->file).ticks : process->end;
    uint64_t ns =
        scan->has_unlimited_time ? UINT64_MAX : scan_allowed_ns(scan->file->header, process, end);
    return scan->is_running && ns < SCAN_FIRST_RUN_NS ? SCAN_FIRST_RUN_NS : ns;
}

/* A file that could not be opened halfway would give a wrong result, or seem forbidden. */
static bool has_descriptors(void)
{
    int fds[NEEDED_DESCRIPTORS], count = 0;
    while (count < NEEDED_DESCRIPTORS && (fds[count] = open("/", O_PATH | O_CLOEXEC)) >= 0)
        count++;
    bool has_enough = count == NEEDED_DESCRIPTORS || (errno != EMFILE && errno != ENFILE);
    while (count)
        close(fds[--count]);
    return has_enough;
}

static void set_limits(struct scanner *scanner)
{
    const struct scan *scan = scanner->scan;
    scanner->allowed_ns = time_limit_ns(scan);
    if (scanner->allowed_ns != UINT64_MAX)
        scanner->deadline_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID) + scanner->allowed_ns;
}

/* The recording has the numbers by which the threads know themselves. */
static void renumber_threads(thread_list *threads, const struct recorded_process *process)
{
    if (!pids_are_those_of(process->pid_namespace))
        VEC_EACH (thread, threads)
            thread->tid = pids_own_number(thread->tid);
}

static enum scan_outcome look(struct scanner *scanner, struct suspects *suspects)
{
    const struct scan *scan = scanner->scan;
    struct pass *pass = &scanner->pass;
    bool may_open = has_descriptors();
    enum scan_outcome outcome =
        pass_open(pass, process_of(scan), scan->pid,
                  process_of(scan)->flags & BOUNDS_KEPT ? &bounded_heap : &glibc_malloc);
    if (!may_open)
        return SCAN_NO_DESCRIPTORS;
    if (outcome != SCAN_DONE)
        return outcome;
    if (scan_least_ns(memory_bytes_to_read(&pass->memory)) > scanner->allowed_ns)
        return SCAN_PASSED_OVER;
    pass->threads = threads_list(&pass->memory, !suspects);
    renumber_threads(&pass->threads, process_of(scan));
    if (suspects)
        suspects_judge_threads(suspects, &pass->threads, scan->file, process_of(scan));
    pass->memory.deadline_ns = scanner->deadline_ns;
    pass_mark(pass, suspects ? 0 : process_of(scan)->exit_frame, suspects);
    return pass->memory.is_late ? SCAN_PASSED_OVER
           : pass->is_undecided ? SCAN_IN_REALLOC
                                : SCAN_DONE;
}

static enum scan_outcome look_until_decided(struct scanner *scanner, struct suspects *suspects)
{
    enum scan_outcome outcome;
    for (int count = 1;
         (outcome = look(scanner, suspects)) == SCAN_IN_REALLOC && count < MOST_PASSES; count++) {
        pass_close(&scanner->pass);
        usleep(PASS_GAP_US);
    }
    return outcome;
}

/* Its memory then reads as forbidden, or as empty. */
static bool has_gone(const struct scanner *scanner, enum scan_outcome outcome)
{
    const struct scan *scan = scanner->scan;
    uint64_t word;
    if (outcome == SCAN_DONE)
        return !memory_fetch(&scanner->pass.memory, process_of(scan)->scan_guide, &word,
                             sizeof word);
    return outcome == SCAN_REFUSED && scan->pid &&
           probe_has_ended(&(struct probe){.pid = scan->pid, .pidfd = -1});
}

static enum scan_outcome mark_exiting(struct scanner *scanner)
{
    enum scan_outcome outcome = look(scanner, NULL);
    /* One that has been killed, or has given up on us, was not there for all of the scan. */
    struct recorded_process *process = process_of(scanner->scan);
    if (has_gone(scanner, outcome) || !scan_handshake_holds(process))
        return SCAN_UNFINISHED;
    if (outcome == SCAN_DONE)
        mailbox_advance(scan_handshake_release_word(process));
    return outcome;
}

/* Returns SCAN_UNKNOWN if the process has ended meanwhile: its record then says why there is no
 * scan. */
static enum scan_outcome mark_running(struct scanner *scanner)
{
    struct suspects suspects = {0};
    struct pass *pass = &scanner->pass;
    enum scan_outcome outcome;
    uint64_t start_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
    for (int count = 1, quiet = 0; (outcome = look_until_decided(scanner, &suspects)) == SCAN_DONE;
         count++) {
        quiet = suspects_narrow(&suspects, pass) ? quiet + 1 : 0;
        uint64_t now_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
        bool has_time = !scanner->deadline_ns ||
                        now_ns + 2 * (now_ns - start_ns) / count < scanner->deadline_ns;
        bool is_busy = quiet < count - 1;
        if (!suspects.list.count || count == MOST_PASSES ||
            quiet >= (is_busy && has_time ? QUIET_PASSES_IF_BUSY : QUIET_PASSES))
            break;
        pass_close(pass);
        usleep(PASS_GAP_US);
    }
    if (outcome == SCAN_DONE)
        suspects_acquit_others(&suspects, pass, scanner->scan->file);
    suspects_free(&suspects);
    bool has_ended =
        !recorded_process_runs(process_of(scanner->scan)) || has_gone(scanner, outcome);
    return has_ended ? SCAN_UNKNOWN : outcome;
}

static void work(void *context, uint64_t room_bytes, FILE *reply)
{
    const struct scan *scan = context;
    struct scanner scanner = {.scan = scan};
    (void)room_bytes;
    set_limits(&scanner);
    enum scan_outcome outcome = scan->is_running ? mark_running(&scanner) : mark_exiting(&scanner);
    struct scanned scanned = {.process = scan->process,
                              .scan.outcome =
                                  scanner.pass.memory.is_late ? SCAN_PASSED_OVER : outcome};
    recording_refresh(scan->file);
    if (scanned.scan.outcome == SCAN_DONE)
        results_collect(&scanner.pass, scan->file, process_of(scan), &scanned);
    pass_close(&scanner.pass);
    if (scanned.scan.outcome != SCAN_UNKNOWN)
        scanned_write(&scanned, reply);
    scanned_free(&scanned);
}

void scan_start(struct scan *scan, _Atomic uint32_t *bell)
{
    enum { SMALL_BYTES = 8 << 20 };
    bool is_small = !scan->is_running && process_of(scan)->peak_rss_bytes < SMALL_BYTES;
    side_job_start(&scan->job, work, scan, is_small, bell);
}

static enum scan_outcome outcome_in(const struct scans *scans, ref process)
{
    const struct scanned *scanned = scans_find(scans, process);
    return scanned ? scanned->scan.outcome : SCAN_UNKNOWN;
}

enum scan_outcome scan_finish(struct scan *scan, struct scans *scans)
{
    enum scan_outcome failure =
        scan->job.state == SIDE_JOB_SHORT_OF_MEMORY ? SCAN_NO_MEMORY : SCAN_UNFINISHED;
    if (scan->job.state == SIDE_JOB_DONE)
        scans_read(scans, scan->job.reply, scan->job.reply_bytes);
    else
        scans_put(scans, (struct scanned){.process = scan->process, .scan.outcome = failure});
    side_job_free(&scan->job);
    return outcome_in(scans, scan->process);
}

static bool is_wanted(const struct scan *scan, enum scan_outcome earlier)
{
    enum scan_obstacle obstacle = scan_obstacle(scan->file->header, process_of(scan));
    return (!obstacle || (obstacle == OBSTACLE_OFF && scan->has_unlimited_time)) &&
           (earlier == SCAN_UNKNOWN || earlier == SCAN_REFUSED || earlier == SCAN_NO_MEMORY ||
            earlier == SCAN_NO_DESCRIPTORS || earlier == SCAN_UNFINISHED ||
            earlier == SCAN_IN_REALLOC);
}

/* Whoever waits for the watcher must see that this goes on. */
static void scan_and_wait(struct scan *scan, struct scans *scans)
{
    enum scan_outcome earlier = outcome_in(scans, scan->process);
    scan_start(scan, NULL);
    side_job_wait(&scan->job, &scan->file->header->mailbox.heartbeat);
    scan->file->header->mailbox.heartbeat++;
    /* What kept a reader with the rights from it says more. */
    if (scan_finish(scan, scans) == SCAN_REFUSED && earlier != SCAN_UNKNOWN)
        scans_put(scans, (struct scanned){.process = scan->process, .scan.outcome = earlier});
}

void scan_running(struct recording_file *file, struct scans *scans, bool scans_all)
{
    struct map pids = {0};
    recording_refresh(file);
    struct process_list processes = recording_processes(file, 0);
    VEC_EACH (where, &processes.records) {
        struct scan scan = {
            .file = file, .process = *where, .is_running = true, .has_unlimited_time = scans_all};
        const struct recorded_process *process = process_of(&scan);
        /* The list has the latest image of each pid first. */
        if (process->origin != ORIGIN_SPAWN &&
            !(*map_slot(&pids, process->pid_namespace << 32 | (uint32_t)process->pid))++ &&
            recorded_process_runs(process) && is_wanted(&scan, outcome_in(scans, *where)) &&
            (scan.pid = recorded_process_pid(file->header, process)))
            scan_and_wait(&scan, scans);
    }
    VEC_FREE(&processes.records);
    map_free(&pids);
}
