#include "export/watch/watcher.h"

#include <errno.h>
#include <fcntl.h>
#include <malloc.h>
#include <unistd.h>

#include "export/base/numbers.h"
#include "export/base/terminal.h"
#include "export/proc/room.h"
#include "export/recording/mailbox.h"
#include "export/recording/processes.h"
#include "export/recording/users.h"
#include "export/watch/exit_scans.h"
#include "export/watch/file_holder.h"
#include "export/watch/heartbeat.h"
#include "export/watch/requests.h"
#include "export/watch/reserve.h"
#include "export/watch/shared_stderr.h"
#include "export/watch/tree.h"
#include "export/watch/unattended.h"
#include "preload/format/scan_handshake.h"
#include "preload/format/shared.h"
#include "symbolize/base/memory.h"

enum {
    SHORTEST_NAP_NS = 5000000,
    LONGEST_NAP_NS = 100000000,
    FAREWELL_NS = 50000000, /* for children that the root's killer is killing too */
    ROOM_FOR_TWO_JOBS_BYTES = 256 << 20,
};

struct watcher {
    struct recording_file file;
    struct tree tree;
    struct reserve reserve;
    struct symbolizer symbolizer;
    struct exit_scans scans;
    struct background_conversion background;
    struct requests requests;
    struct unattended unattended;
    struct heartbeat heartbeat;
    struct shared_stderr stderr_pipe;
    const char *recording_path, *output_path;
    int output_folder;
    uint64_t start_ns, root_end_ns;

    bool wants_trace;       /* requests must then wait */
    uint64_t awaited_scans; /* those that the trace must have */
    /* The latest trace: how it went, and whether it saw the whole tree end. */
    struct conversion_outcome outcome;
    bool final, had_roots_memory;
    ref converted_through;

    const struct attach_steps *attach; /* or NULL */
    bool is_detached;                  /* so the run's time stands still */
};

static uint64_t now_ns(const struct watcher *watcher)
{
    return recording_clock_now(&watcher->file).boottime_ns;
}

/* Each job may take all the room that there is at its start. */
static bool may_start(const struct side_job *job, const struct side_job *other)
{
    return job->state == SIDE_JOB_RUNS || other->state != SIDE_JOB_RUNS ||
           room_shared_bytes() >= ROOM_FOR_TWO_JOBS_BYTES;
}

/* The root is exiting, or the run's own trace is on its way or is there for good. */
static bool is_ending(const struct watcher *watcher)
{
    const struct recorded_process *root =
        recording_process(&watcher->file, watcher->tree.root_record);
    bool root_waits = watcher->file.header->mailbox.root_exiting ||
                      (root && scan_handshake_state(root) != SCAN_NOT_ASKED);
    return watcher->wants_trace || watcher->final || (root_waits && !watcher->tree.root_ended);
}

/* Whichever job ends, the other kind has the first chance to start. */
static void advance_jobs(struct watcher *watcher)
{
    const struct side_job *scan = &watcher->scans.scan.job,
                          *conversion = &watcher->background.converter.job;
    exit_scans_advance(&watcher->scans, false);
    background_conversion_advance(&watcher->background, false);
    unattended_follow(&watcher->unattended, is_ending(watcher));
    requests_advance(&watcher->requests, !watcher->wants_trace);
    if (!is_ending(watcher) && !watcher->background.is_busy)
        unattended_begin_if_due(&watcher->unattended, scan->state == SIDE_JOB_RUNS);
    if (watcher->background.is_busy)
        background_conversion_advance(&watcher->background, may_start(conversion, scan));
    if (watcher->scans.done_count < watcher->scans.asked_count)
        exit_scans_advance(&watcher->scans, may_start(scan, conversion));
    unattended_follow(&watcher->unattended, is_ending(watcher));
    requests_advance(&watcher->requests, false);
    heartbeat_turn(&watcher->heartbeat, side_job_cpu_ns(scan) + side_job_cpu_ns(conversion) +
                                            symbolizer_awaited_cpu_ns(&watcher->symbolizer));
}

static void look_after_tree(struct watcher *watcher)
{
    struct perf_maps *perf_maps = &watcher->symbolizer.code.perf_maps;
    reserve_advance(&watcher->reserve, &watcher->file);
    tree_sample(&watcher->tree);
    VEC_EACH (member, &watcher->tree.members)
        perf_maps_notice(perf_maps, &watcher->file, member->record);
    perf_maps_follow(perf_maps, &watcher->file);
    if (!watcher->file.header->mailbox.root_exiting)
        shared_stderr_follow(&watcher->stderr_pipe, &watcher->tree.root, now_ns(watcher));
}

static void nap(struct watcher *watcher, uint32_t bell)
{
    uint64_t ns =
        (now_ns(watcher) - watcher->start_ns) / 128 + watcher->tree.members.count * 100000;
    if (exit_scans_are_behind(&watcher->scans))
        ns = 0;
    lower_to(&ns, watcher->unattended.longest_nap_ns);
    ns = ns < SHORTEST_NAP_NS ? SHORTEST_NAP_NS : ns < LONGEST_NAP_NS ? ns : LONGEST_NAP_NS;
    mailbox_wait(&watcher->file.header->mailbox.bell, bell, ns);
}

/* Nothing in a turn takes long, so the program is answered and sampled throughout. This has no
 * bound of its own: the watcher lives as long as the tree does. */
static void watch_until(struct watcher *watcher, bool (*done)(struct watcher *watcher))
{
    for (;;) {
        uint32_t bell = watcher->file.header->mailbox.bell;
        tree_update(&watcher->tree);
        if (!watcher->is_detached)
            recording_note_clock(watcher->file.header, recording_clock_now(&watcher->file));
        advance_jobs(watcher);
        if (done(watcher))
            return;
        if (!watcher->is_detached)
            look_after_tree(watcher);
        nap(watcher, bell);
    }
}

static bool tree_has_ended(struct watcher *watcher)
{
    return watcher->file.header->tree_is_doomed ||
           (watcher->tree.root_ended && !tree_has_others(&watcher->tree) &&
            !recording_in_use(&watcher->file));
}

static bool root_has_ended(struct watcher *watcher)
{
    return watcher->tree.root_ended;
}

/* Until it has ended, only our handler in the root can have noted a status. */
static bool root_has_caught_its_end(const struct watcher *watcher)
{
    const struct recorded_process *root =
        recording_process(&watcher->file, watcher->tree.root_record);
    return watcher->file.header->mailbox.root_exiting && root && root->flags & STATUS_KNOWN;
}

static bool root_is_ending(struct watcher *watcher)
{
    bool has_ended = watcher->tree.root_ended;
    if (!has_ended && !root_has_caught_its_end(watcher))
        return watcher->file.header->mailbox.root_exiting;
    if (!watcher->root_end_ns)
        watcher->root_end_ns = now_ns(watcher);
    return (has_ended ? tree_has_ended(watcher) : !tree_has_others(&watcher->tree)) ||
           now_ns(watcher) - watcher->root_end_ns > FAREWELL_NS;
}

static bool is_ready_for_trace(struct watcher *watcher)
{
    return !watcher->background.is_busy && watcher->scans.done_count >= watcher->awaited_scans;
}

static void convert_tree(struct watcher *watcher, bool with_summary)
{
    struct recording_header *header = watcher->file.header;
    struct conversion conversion = {
        .path = watcher->output_path,
        .shown_path = watcher->output_path,
        .tree_ended = watcher->final,
        .summary = with_summary && !header->settings.quiet ? stderr : NULL,
        .program_chose_path = header->output_changed && !watcher->attach,
        .scans = &watcher->scans.results};
    char *chosen = xstrndup(header->output_path, sizeof header->output_path);
    if (conversion.program_chose_path)
        conversion.path = conversion.shown_path = chosen;
    else
        conversion.path =
            convert_safe_path(&watcher->file, watcher->output_folder, conversion.path);
    background_conversion_begin(&watcher->background, conversion);
    watch_until(watcher, is_ready_for_trace);
    watcher->outcome = watcher->background.converter.outcome;
    free(chosen);
}

static bool lacked_roots_memory(const struct watcher *watcher)
{
    return watcher->outcome.cause == ENOMEM && !watcher->had_roots_memory &&
           watcher->file.header->root_pid != 1;
}

static void report_to_root(struct watcher *watcher, uint32_t news)
{
    watcher->file.header->mailbox.root_reported = news;
    mailbox_wake(&watcher->file.header->mailbox.root_reported);
}

static void write_trace(struct watcher *watcher, bool with_summary)
{
    /* Of a process that is seen to have ended, the request for a scan has been seen too. */
    watcher->wants_trace = true;
    do {
        watcher->awaited_scans = watcher->scans.asked_count;
        watch_until(watcher, is_ready_for_trace);
    } while (!tree_has_others(&watcher->tree) &&
             watcher->awaited_scans < watcher->scans.asked_count);
    watcher->converted_through = watcher->tree.newest_seen;
    watcher->had_roots_memory = watcher->tree.root_ended;
    watcher->final = !tree_has_others(&watcher->tree) &&
                     !(watcher->tree.root_ended && recording_in_use(&watcher->file));
    /* The end of pid 1 takes the whole namespace, and us. */
    watcher->final |= watcher->file.header->root_pid == 1 || watcher->file.header->tree_is_doomed;
    convert_tree(watcher, with_summary);
    watcher->wants_trace = false;
    if (lacked_roots_memory(watcher))
        terminal_say("%s; trying again once the program has ended", watcher->outcome.error.message);
    else if (!watcher->outcome.is_made)
        terminal_say("%s; the recording is kept for: libtrace recover %s -o FILE",
                     watcher->outcome.error.message, watcher->recording_path);
    else if (watcher->final)
        convert_remove_recording(&watcher->file, watcher->recording_path);
}

static void watch(struct watcher *watcher)
{
    struct recording_header *header = watcher->file.header;
    watch_until(watcher, root_is_ending);
    write_trace(watcher, true);
    if (lacked_roots_memory(watcher)) {
        report_to_root(watcher, REPORTED_WITHOUT_TRACE);
        watch_until(watcher, root_has_ended);
        write_trace(watcher, true);
    }
    shared_stderr_drop();
    watcher->stderr_pipe.is_pipe = false;
    report_to_root(watcher, 1);

    watch_until(watcher, tree_has_ended);
    if (!watcher->final || watcher->converted_through != watcher->tree.newest_seen ||
        watcher->outcome.cause == ENOMEM)
        write_trace(watcher, false);
    /* A kept recording should not look, or copy, like gigabytes. */
    if (!watcher->outcome.is_made && header->used_bytes < header->file_bytes)
        (void)!ftruncate(watcher->file.fd, (off_t)header->reserved_bytes);
}

static bool attach_is_over(struct watcher *watcher)
{
    return watcher->tree.root_ended || watcher->attach->is_over();
}

/* The scan needs the hooks in place, since they keep its table of blocks true. */
static bool watch_attached(struct watcher *watcher, struct error *error)
{
    struct converter *converter = &watcher->background.converter;
    if (!watcher->attach->begin(error))
        return false;
    watch_until(watcher, attach_is_over);
    watcher->wants_trace = true;
    watch_until(watcher, is_ready_for_trace);
    background_conversion_begin(
        &watcher->background,
        (struct conversion){.product = PRODUCT_SCANS, .snapshot = SNAPSHOT_WITH_SCANS});
    watch_until(watcher, is_ready_for_trace);
    scans_read(&watcher->scans.results, converter->bytes, converter->size);
    watcher->is_detached = true;
    watcher->attach->end();
    tree_update(&watcher->tree);
    convert_tree(watcher, true);
    return watcher->outcome.is_made ||
           fail(error, "%s; while the process lives, try: libtrace recover %s -o FILE",
                watcher->outcome.error.message, watcher->recording_path);
}

static int open_folder_of(const char *path)
{
    char *folder = xstrndup(path, lbasename(path) - path);
    int fd = open(*folder ? folder : ".", O_PATH | O_DIRECTORY | O_CLOEXEC);
    free(folder);
    return fd;
}

/* Running out of memory outside a job ends the command. Another watcher would fare no better. */
static void give_up(int status, void *context)
{
    struct watcher *watcher = context;
    fprintf(stderr, "libtrace: the recording is kept for: libtrace recover %s\n",
            watcher->recording_path);
    report_to_root(watcher, REPORTED_WITHOUT_TRACE);
    _exit(status);
}

static struct watcher *start(const char *recording_path, const char *output_path, int root_pidfd,
                             struct error *error)
{
    static struct watcher watcher; /* its threads run until the process ends */
    if (!recording_open(&watcher.file, WATCHER_RECORDING_FD, recording_path, error))
        return NULL;
    room_volunteer();
    /* An arena for each thread would take 64 MB of an address space that may be limited. */
    mallopt(M_ARENA_MAX, 1);
    watcher.recording_path = recording_path;
    watcher.output_path = *output_path ? output_path : convert_default_path(&watcher.file);
    watcher.output_folder = open_folder_of(watcher.output_path);
    if (*watcher.output_path == '/')
        (void)!chdir("/");
    struct recording_file *file = &watcher.file;
    watcher.start_ns = now_ns(&watcher);
    watcher.stderr_pipe = shared_stderr_open(watcher.start_ns);
    watcher.reserve = reserve_open(file);
    watcher.tree = (struct tree){.file = file, .root = {file->header->root_pid, root_pidfd, 0}};
    exit_scans_open(&watcher.scans, file, &watcher.symbolizer);
    watcher.background =
        (struct background_conversion){.file = file, .symbolizer = &watcher.symbolizer};
    watcher.requests = (struct requests){
        .file = file, .background = &watcher.background, .scans = &watcher.scans.results};
    watcher.unattended = (struct unattended){.tree = &watcher.tree,
                                             .background = &watcher.background,
                                             .scans = &watcher.scans.results,
                                             .output_path = watcher.output_path,
                                             .output_folder = watcher.output_folder};
    unattended_start(&watcher.unattended);
    on_exit(give_up, &watcher);
    recording_mark_watched(file);
    heartbeat_start(&watcher.heartbeat, &file->header->mailbox, root_pidfd);
    symbolizer_start(&watcher.symbolizer, file, true);
    file_holder_start(&watcher.symbolizer, file);
    return &watcher;
}

bool watcher_run(const char *recording_path, const char *output_path, struct error *error)
{
    int root_pidfd = fcntl(WATCHER_ROOT_FD, F_GETFD) < 0 ? -1 : WATCHER_ROOT_FD;
    struct watcher *watcher = start(recording_path, output_path, root_pidfd, error);
    if (watcher)
        watch(watcher);
    return watcher;
}

bool watcher_run_attached(const char *recording_path, const char *output_path, int root_pidfd,
                          const struct attach_steps *steps, struct error *error)
{
    struct watcher *watcher = start(recording_path, output_path, root_pidfd, error);
    if (!watcher)
        return false;
    watcher->attach = steps;
    /* A child that gives up root keeps the recording, but does not become its owner. */
    watcher->requests.only_scans = true;
    watcher->stderr_pipe.is_pipe = false; /* it is the command's, and not the program's */
    return watch_attached(watcher, error);
}
