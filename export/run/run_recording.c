#include "export/run/run_recording.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <unistd.h>

#include "export/base/terminal.h"
#include "export/proc/probe.h"
#include "export/recording/mailbox.h"
#include "export/recording/processes.h"
#include "export/recording/users.h"
#include "export/watch/convert.h"
#include "preload/format/recording_folders.h"
#include "preload/format/shared.h"
#include "symbolize/base/memory.h"

enum {
    POLL_NS = 20000000,
    STALL_POLLS = 250,
    FIRST_BYTES = sizeof(struct recording_header) + 2 * RESERVE_STEP_BYTES,
    JUST_ENDED_NS = 1000000000, /* too short a time for a pid to be used again */
};

static long file_system_of(const char *folder)
{
    struct statfs status;
    return statfs(folder, &status) == 0 ? (long)status.f_type : 0;
}

static bool is_full(int fd)
{
    struct statfs status;
    return fstatfs(fd, &status) == 0 && status.f_blocks &&
           (geteuid() ? status.f_bavail : status.f_bfree) * status.f_bsize < FIRST_BYTES;
}

static long create_empty(const char *path, const struct settings *settings)
{
    (void)settings;
    int fd = open(path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (fd < 0)
        return -errno;
    fchmod(fd, 0600); /* whatever the umask */
    bool full = is_full(fd);
    if (full)
        unlink(path);
    close(fd);
    return full ? -ENOSPC : 0;
}

char *run_recording_create(void)
{
    struct settings settings;
    settings_load(&settings, environ, NULL); /* the library complains about bad ones */
    char *here = getcwd(NULL, 0), path[RECORDING_PATH_BYTES];
    struct recording_maker maker = {.settings = &settings,
                                    .environment = environ,
                                    .working_folder = here ? here : "",
                                    .random = (uint64_t)getpid(),
                                    .file_system_of = file_system_of,
                                    .create = create_empty};
    (void)!getrandom(&maker.random, sizeof maker.random, GRND_NONBLOCK);
    long result = recording_folders_try(&maker, path);
    free(here);
    if (result < 0)
        terminal_say(
            "cannot create a recording in %s: %s; running untraced (see LIBTRACE_RECORDING_DIR)",
            settings.recording_dir, strerror((int)-result));
    return result < 0 ? NULL : xstrdup(path);
}

int run_recording_open(const char *recording)
{
    int fd = open(recording, O_RDWR | O_NOFOLLOW);
    /* A program that has lost our variable looks for a recording that an ancestor has mapped. */
    if (fd >= 0)
        (void)!mmap(NULL, 1, PROT_NONE, MAP_SHARED, fd, 0);
    return fd;
}

static bool has_process(const struct recording_file *file, pid_t pid)
{
    struct process_list list = recording_processes(file, 0);
    const struct recorded_process *found = NULL;
    VEC_EACH (where, &list.records)
        if (!found && recording_process(file, *where)->outer_pid == pid)
            found = recording_process(file, *where);
    VEC_FREE(&list.records);
    if (!found)
        return false;
    uint64_t end = found->ending == RECORDED_EXIT ? found->end : found->gone;
    return !end ||
           (double)(recording_clock_now(file).ticks - end) * recording_ns_per_tick(file->header) <
               JUST_ENDED_NS;
}

bool run_recording_has_process(int fd, pid_t pid)
{
    struct recording_file file;
    struct error ignored;
    sigset_t mask;
    sigprocmask(SIG_BLOCK, NULL, &mask); /* opening it unblocks SIGBUS */
    bool found = false;
    if (recording_open(&file, dup(fd), "", &ignored)) {
        found = has_process(&file, pid);
        recording_close(&file);
    }
    sigprocmask(SIG_SETMASK, &mask, NULL);
    return found;
}

/* Until the watcher has taken its lock, only the kernel knows of its end. */
static bool watcher_lives(const struct mailbox *mailbox)
{
    return recording_has_watcher(mailbox) &&
           (mailbox->watcher_lock[0] ||
            !probe_has_ended(&(struct probe){.pid = mailbox->watcher_pid, .pidfd = -1}));
}

static bool has_written_trace(const struct mailbox *mailbox)
{
    return mailbox->root_reported && !(mailbox->root_reported & REPORTED_WITHOUT_TRACE);
}

/* It also ends if the watcher dies or stalls. */
static void wait_for_watcher(struct mailbox *mailbox, bool to_its_end)
{
    uint32_t heartbeat = mailbox->heartbeat;
    for (int idle = 0; idle < STALL_POLLS && watcher_lives(mailbox); idle++) {
        uint32_t reported = mailbox->root_reported;
        if (!to_its_end && has_written_trace(mailbox))
            return;
        mailbox_wait(&mailbox->root_reported, reported, POLL_NS);
        idle = heartbeat == mailbox->heartbeat ? idle : 0;
        heartbeat = mailbox->heartbeat;
    }
}

static void convert_in_watchers_place(struct recording_file *file, const char *recording)
{
    struct code code = {0};
    struct error error;
    char *trace = convert_default_path(file);
    struct conversion conversion = {.path = trace,
                                    .tree_ended = getpid() == 1 || !recording_in_use(file),
                                    .summary = file->header->settings.quiet ? NULL : stderr};
    recording_note_clock(file->header, recording_clock_now(file));
    if (!convert(file, &code, &conversion, &error))
        terminal_say("%s; the recording is kept in %s", error.message, recording);
    else if (conversion.tree_ended)
        convert_remove_recording(file, recording);
    free(trace);
    code_free(&code);
}

void run_recording_await_trace(int fd, const char *recording)
{
    struct recording_file file;
    struct error error;
    struct stat status;
    if (fstat(fd, &status) == 0 && status.st_size == 0)
        unlink(recording); /* no traced program has started */
    if (!recording_open(&file, fd, recording, &error))
        return;
    struct mailbox *mailbox = &file.header->mailbox;
    wait_for_watcher(mailbox, false);
    if (getpid() == 1) { /* our end takes the watcher too, so it must write its last trace now */
        file.header->tree_is_doomed = true;
        mailbox_advance(&mailbox->bell);
        wait_for_watcher(mailbox, true);
    }
    if (!has_written_trace(mailbox))
        convert_in_watchers_place(&file, recording);
    recording_close(&file);
}
