#include "export/watch/watcher.h"

#include <errno.h>
#include <fcntl.h>
#include <malloc.h>
#include <sys/stat.h>
#include <unistd.h>

#include "export/base/terminal.h"
#include "export/recording/mailbox.h"
#include "export/recording/users.h"
#include "export/scan/scan.h"
#include "export/watch/ahead.h"
#include "export/watch/convert.h"
#include "export/watch/requests.h"
#include "export/watch/reserve.h"
#include "export/watch/tree.h"
#include "export/watch/vigil.h"
#include "preload/format/shared.h"
#include "symbolize/base/memory.h"

enum {
    SHORTEST_NAP_NS = 5000000,
    LONGEST_NAP_NS = 100000000,
    FAREWELL_NS = 50000000,      /* for children that the root's killer is killing too */
    STDERR_GRACE_NS = 250000000, /* many programs close stderr just before they exit */
};

struct watcher {
    struct recording_file file;
    struct tree tree;
    struct ahead ahead;
    struct requests requests;
    struct scans scans;
    struct vigil vigil;
    const char *recording_path, *output_path;
    int output_folder;
    uint64_t start_ns, stderr_shared_ns, root_end_ns;
    bool stderr_is_pipe;
    bool written, final; /* the latest conversion: whether it worked, and saw the whole tree end */
    ref converted_through;
};

static uint64_t now_ns(const struct watcher *watcher)
{
    return recording_clock_now(&watcher->file).boottime_ns;
}

static void drop_stderr(struct watcher *watcher)
{
    vigil_drop_stderr();
    watcher->stderr_is_pipe = false;
}

/* Whoever reads the root's stderr must see its end of file when the root has closed it. */
static void check_stderr(struct watcher *watcher)
{
    if (!watcher->stderr_is_pipe ||
        now_ns(watcher) - watcher->stderr_shared_ns < STDERR_GRACE_NS / 2)
        return;
    if (probe_shares_file(&watcher->tree.root, STDERR_FILENO))
        watcher->stderr_shared_ns = now_ns(watcher);
    else if (now_ns(watcher) - watcher->stderr_shared_ns > STDERR_GRACE_NS &&
             !watcher->file.header->mailbox.root_exiting && !probe_has_ended(&watcher->tree.root))
        drop_stderr(watcher);
}

static void write_trace(struct watcher *watcher, bool with_summary)
{
    struct recording_header *header = watcher->file.header;
    watcher->converted_through = watcher->tree.newest_seen;
    watcher->final = !tree_has_others(&watcher->tree) &&
                     !(watcher->tree.root_ended && recording_in_use(&watcher->file));
    watcher->final |= header->root_pid == 1; /* its end takes the whole namespace, and us */
    struct conversion conversion = {.path = watcher->output_path,
                                    .shown_path = watcher->output_path,
                                    .tree_ended = watcher->final,
                                    .summary =
                                        with_summary && !header->settings.quiet ? stderr : NULL,
                                    .program_chose_path = header->output_changed,
                                    .scans = &watcher->scans};
    char *chosen = xstrndup(header->output_path, sizeof header->output_path);
    if (conversion.program_chose_path)
        conversion.path = conversion.shown_path = chosen;
    else if (recording_is_foreign(&watcher->file) && fchdir(watcher->output_folder) == 0)
        conversion.path =
            lbasename(watcher->output_path); /* a folder on the way may be a link now */
    recording_note_clock(header, recording_clock_now(&watcher->file));
    struct error error;
    ahead_pause(&watcher->ahead);
    watcher->written = convert(&watcher->file, &watcher->ahead.code, &conversion, &error);
    free(chosen);
    ahead_resume(&watcher->ahead);
    if (!watcher->written)
        terminal_say("%s; the recording is kept for: libtrace recover %s -o FILE", error.message,
                     watcher->recording_path);
    else if (watcher->final)
        convert_remove_recording(&watcher->file, watcher->recording_path);
}

static void nap(struct watcher *watcher, uint32_t bell)
{
    uint64_t ns =
        (now_ns(watcher) - watcher->start_ns) / 128 + watcher->tree.members.count * 100000;
    ns = ns < SHORTEST_NAP_NS ? SHORTEST_NAP_NS : ns < LONGEST_NAP_NS ? ns : LONGEST_NAP_NS;
    mailbox_wait(&watcher->file.header->mailbox.bell, bell, ns);
}

/* This has no bound of its own: the watcher lives as long as the tree does. */
static void watch_until(struct watcher *watcher, bool (*done)(struct watcher *watcher))
{
    for (;;) {
        uint32_t bell = watcher->file.header->mailbox.bell;
        scan_exiting(&watcher->file, &watcher->scans);
        tree_update(&watcher->tree);
        if (done(watcher))
            return;
        recording_note_clock(watcher->file.header, recording_clock_now(&watcher->file));
        reserve_ahead(&watcher->file);
        requests_answer(&watcher->requests);
        tree_sample(&watcher->tree);
        VEC_EACH (member, &watcher->tree.members)
            perf_maps_notice(&watcher->ahead.code.perf_maps, &watcher->file, member->record);
        perf_maps_follow(&watcher->ahead.code.perf_maps, &watcher->file);
        check_stderr(watcher);
        nap(watcher, bell);
    }
}

static bool tree_has_ended(struct watcher *watcher)
{
    return watcher->tree.root_ended && !tree_has_others(&watcher->tree) &&
           !recording_in_use(&watcher->file);
}

static bool root_is_ending(struct watcher *watcher)
{
    if (!watcher->tree.root_ended)
        return watcher->file.header->mailbox.root_exiting;
    if (!watcher->root_end_ns)
        watcher->root_end_ns = now_ns(watcher);
    return tree_has_ended(watcher) || now_ns(watcher) - watcher->root_end_ns > FAREWELL_NS;
}

static void watch(struct watcher *watcher)
{
    struct recording_header *header = watcher->file.header;
    watch_until(watcher, root_is_ending);
    tree_update(&watcher->tree);
    write_trace(watcher, true);
    drop_stderr(watcher);
    mailbox_advance(&header->mailbox.root_reported);

    watch_until(watcher, tree_has_ended);
    if (!watcher->final || watcher->converted_through != watcher->tree.newest_seen)
        write_trace(watcher, false);
    /* A kept recording should not look, or copy, like gigabytes. */
    if (!watcher->written && header->used_bytes < header->file_bytes)
        (void)!ftruncate(watcher->file.fd, (off_t)header->reserved_bytes);
}

static int open_folder_of(const char *path)
{
    char *folder = xstrndup(path, lbasename(path) - path);
    int fd = open(*folder ? folder : ".", O_PATH | O_DIRECTORY | O_CLOEXEC);
    free(folder);
    return fd;
}

/* Running out of memory ends the command. Another watcher would fare no better. */
static void give_up(int status, void *context)
{
    struct watcher *watcher = context;
    fprintf(stderr, "libtrace: the recording is kept for: libtrace recover %s\n",
            watcher->recording_path);
    mailbox_advance(&watcher->file.header->mailbox.root_reported);
    _exit(status);
}

bool watcher_run(const char *recording_path, const char *output_path, struct error *error)
{
    static struct watcher watcher; /* its threads run until the process ends */
    int root_pidfd = fcntl(WATCHER_ROOT_FD, F_GETFD) < 0 ? -1 : WATCHER_ROOT_FD;
    if (!recording_open(&watcher.file, WATCHER_RECORDING_FD, recording_path, error))
        return false;
    /* An arena for each thread would take 64 MB of an address space that may be limited. */
    mallopt(M_ARENA_MAX, 1);
    watcher.recording_path = recording_path;
    watcher.output_path = *output_path ? output_path : convert_default_path(&watcher.file);
    watcher.output_folder = open_folder_of(watcher.output_path);
    if (*watcher.output_path == '/')
        (void)!chdir("/");
    struct stat status;
    watcher.stderr_is_pipe = fstat(STDERR_FILENO, &status) == 0 &&
                             (S_ISFIFO(status.st_mode) || S_ISSOCK(status.st_mode));
    watcher.start_ns = watcher.stderr_shared_ns = now_ns(&watcher);
    watcher.tree = (struct tree){.file = &watcher.file,
                                 .root = {watcher.file.header->root_pid, root_pidfd, 0}};
    watcher.requests =
        (struct requests){.file = &watcher.file, .ahead = &watcher.ahead, .scans = &watcher.scans};
    on_exit(give_up, &watcher);
    recording_mark_watched(&watcher.file);
    vigil_start(&watcher.vigil, &watcher.file.header->mailbox, root_pidfd);
    ahead_start(&watcher.ahead, &watcher.file);
    watch(&watcher);
    return true;
}
