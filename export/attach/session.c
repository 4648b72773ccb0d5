#include "export/attach/session.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/file.h>
#include <unistd.h>

#include "export/attach/earlier_threads.h"
#include "export/attach/memfd.h"
#include "export/base/terminal.h"
#include "export/base/units.h"
#include "export/proc/clock.h"
#include "export/proc/files.h"
#include "export/proc/optional_call.h"
#include "export/recording/processes.h"
#include "export/recording/rights.h"
#include "export/scan/scan.h"
#include "export/watch/watcher.h"
#include "preload/format/shared.h"
#include "symbolize/base/memory.h"

enum { SWEEPS = 3, SWEEP_GAP_US = 10000 };

static struct {
    const struct attach_order *order;
    struct library library;
    struct visit visit;
    char *recording_path;
    struct recording_file file;
    struct earlier_threads threads;
    ref newest_process;
    uint64_t end_ns;
} session;

/* ---- The start ---- */

static bool refuse(const struct error *cause, struct error *error)
{
    return fail(error, "cannot attach to %d: %s", session.order->pid, cause->message);
}

static void describe_process(struct attach_request *request, pid_t thread)
{
    struct stat ours = {0}, proc = {0};
    stat("/proc/self/ns/pid", &ours);
    stat("/proc", &proc);
    *request = (struct attach_request){.outer_pid = session.order->pid,
                                       .outer_pid_namespace = ours.st_ino,
                                       .outer_proc_device = proc.st_dev,
                                       .settings = session.order->settings};
    proc_read(session.order->pid, "comm", request->name, sizeof request->name);
    request->name[strcspn(request->name, "\n")] = '\0';
    char *line = request->command_line;
    proc_read(thread, "cmdline", line, sizeof request->command_line);
    size_t length = sizeof request->command_line - 1;
    while (length && (!line[length - 1] || line[length - 1] == ' '))
        line[--length] = '\0';
    for (size_t i = 0; i < length; i++)
        line[i] = (char)(line[i] ? line[i] : ' ');
}

/* Processes that were forked since an attach share its recording. The lock is on another byte than
 * that of the commands which ask a watcher. */
static bool claim_recording(struct error *error)
{
    if (session.recording_path ||
        !(session.recording_path = memfd_find(session.visit.target.thread)))
        return true;
    int fd = open(session.recording_path, O_RDWR | O_CLOEXEC);
    if (fd < 0)
        return fail(error, "it has closed the descriptor of an earlier attach; attach with sudo");
    if (fcntl(fd, F_OFD_SETLK, &(struct flock){.l_type = F_WRLCK, .l_start = 1, .l_len = 1}) != 0)
        return fail(error, "libtrace is attached to its parent or another relative, with which it "
                           "shares a recording; wait for that to end");
    dup3(fd, WATCHER_RECORDING_FD, O_CLOEXEC);
    return recording_open(&session.file, fd, session.recording_path, error);
}

static void scan_for_earlier_losses(struct recording_file *file)
{
    struct scans scans = {0};
    scan_running(file, &scans, false);
    const struct scanned *scanned = scans_find(&scans, file->header->root);
    ref where;
    struct recorded_first_scan *record = scanned && scanned->scan.outcome == SCAN_DONE
                                             ? memfd_add_record(file, sizeof *record, &where)
                                             : NULL;
    if (record) {
        *record = (struct recorded_first_scan){
            scanned->scan.unreachable_bytes, scanned->doubtful_bytes, scanned->scan.rss_live_bytes};
        file->header->first_scan = where;
    }
    scans_free(&scans);
}

static void say_what_stays(const struct settings *wanted, const struct settings *kept)
{
    if (wanted->stack_depth != kept->stack_depth || wanted->buffer_bytes != kept->buffer_bytes)
        terminal_say("the stack depth and the buffer's size stay as in the first attach: %s and %s",
                     COUNT(kept->stack_depth), BYTES(kept->buffer_bytes));
    if (wanted->unwinder != kept->unwinder)
        terminal_say("an attach always uses the fast unwinder");
}

static bool prepare(struct error *error)
{
    struct visit *visit = &session.visit;
    pid_t pid = session.order->pid;
    int folder = proc_open(pid, ""); /* it stays open, for its lock */
    if (flock(folder, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK)
        return fail(error,
                    "libtrace is attached to it already; wait for that to end, or use "
                    "`libtrace snapshot %d`",
                    pid);
    if (!library_read(&session.library, error) || !visit_survey(visit, pid, error) ||
        !claim_recording(error))
        return false;
    bool is_first = !visit->target.entry;
    describe_process(&visit->request, visit->target.thread);
    visit->library = &session.library;
    if (!visit_for(visit, ATTACH_PREPARE, error) || !claim_recording(error))
        return false;
    visit->library = NULL;
    if (!session.recording_path)
        return fail(error, "it has ended, or has executed another program");
    say_what_stays(&session.order->settings, &session.file.header->settings);
    memfd_renew_ring(&session.file);
    scan_for_earlier_losses(&session.file);
    return !is_first || visit_survey(visit, pid, error);
}

/* The library could poll them, but some files lose an event that way. */
static void list_descriptors(struct attach_request *request, pid_t thread)
{
    proc_list descriptors = proc_descriptors(thread);
    VEC_EACH (fd, &descriptors)
        if ((size_t)*fd / 64 < ARRAY_SIZE(request->open_descriptors))
            request->open_descriptors[*fd / 64] |= 1ull << *fd % 64;
    VEC_FREE(&descriptors);
}

static bool begin(struct error *error)
{
    const struct attach_order *order = session.order;
    list_descriptors(&session.visit.request, session.visit.target.thread);
    earlier_threads_list(&session.threads, &session.file, order->pid);
    struct error cause;
    if (!visit_for(&session.visit, ATTACH_BEGIN, &cause))
        return refuse(&cause, error);
    session.end_ns =
        order->duration_ns ? clock_ns(CLOCK_MONOTONIC) + order->duration_ns : UINT64_MAX;
    terminal_say(order->duration_ns ? "attached to %d" : "attached to %d; Ctrl-C detaches",
                 order->pid);
    return true;
}

/* ---- Meanwhile ---- */

/* A child in another pid namespace cannot know what we call it. */
static void name_children(struct recording_file *file)
{
    recording_refresh(file);
    struct process_list added = recording_processes(file, session.newest_process);
    VEC_EACH (where, &added.records) {
        struct recorded_process *process = recording_process(file, *where);
        bool is_born = process->pid;
        if (recorded_process_runs(process) && !process->outer_pid)
            process->outer_pid = recorded_process_pid(file->header, process);
        if (recorded_process_runs(process) && !process->outer_pid && !is_born)
            added.newest = session.newest_process; /* so we look again */
    }
    session.newest_process = added.newest;
    VEC_FREE(&added.records);
}

static bool is_over(void)
{
    const struct attach_order *order = session.order;
    if (!target_lives(&session.visit.target))
        return true;
    name_children(&session.file);
    earlier_threads_update(&session.threads, &session.file, order->pid, &session.visit);
    return clock_ns(CLOCK_MONOTONIC) >= session.end_ns ||
           poll(&(struct pollfd){.fd = order->command_fd, .events = POLLIN}, 1, 0) > 0;
}

/* ---- The end ---- */

/* A pid that has passed to a stranger has no library of ours. */
static void detach_from(pid_t pid)
{
    struct visit *visit = &session.visit;
    struct error error;
    if (visit_survey(visit, pid, &error) &&
        (!visit->target.entry || visit_for(visit, ATTACH_END, &error)))
        return;
    char *path = memfd_find(pid);
    if (path)
        terminal_say("process %d records no more, but its calls still pass through libtrace until "
                     "the next detach: %s",
                     pid, error.message);
    free(path);
}

/* Children fork too, until it is their turn. */
static void detach_from_children(struct recording_file *file)
{
    ref after = file->header->root;
    for (int sweep = 0; sweep < SWEEPS && after != file->header->last_process; sweep++) {
        usleep(SWEEP_GAP_US); /* for a fork that is under way */
        recording_refresh(file);
        struct process_list added = recording_processes(file, after);
        VEC_EACH (where, &added.records) {
            const struct recorded_process *process = recording_process(file, *where);
            pid_t pid =
                recorded_process_runs(process) ? recorded_process_pid(file->header, process) : 0;
            char *path = pid ? memfd_find(pid) : NULL;
            if (path)
                detach_from(pid);
            free(path);
        }
        after = added.newest;
        VEC_FREE(&added.records);
    }
}

/* A process that we could not reach sees the new scope at its next hook, and stops by itself. */
static void end(void)
{
    struct recording_file *file = &session.file;
    if (target_lives(&session.visit.target)) {
        earlier_threads_update(&session.threads, file, session.order->pid, NULL);
        detach_from(session.order->pid);
    }
    detach_from_children(file);
    file->header->attachment++;
    union scope scope = recording_scope(file->header);
    scope.paused = !scope.paused;
    file->header->scope = scope.all;
    if (!session.order->settings.quiet)
        terminal_say("detached; no thread was stopped for longer than %s",
                     DURATION(session.visit.longest_pause_ns));
}

bool session_run(const struct attach_order *order, struct error *error)
{
    static const struct attach_steps steps = {begin, is_over, end};
    struct error cause;
    session.order = order;
    dup3(order->command_fd, WATCHER_RECORDING_FD, O_CLOEXEC); /* keeps the number free */
    int pidfd = (int)OPTIONAL_CALL(pidfd_open, order->pid, 0);
    rights_keep_ptrace();
    if (!prepare(&cause))
        return refuse(&cause, error);
    session.file.header->mailbox.watcher_pid = getpid();
    if (!watcher_run_attached(session.recording_path, order->output_path, pidfd, &steps, error))
        return false;
    memfd_empty_ring(&session.file);
    return true;
}
