#include "export/watch/unattended.h"

#include <errno.h>
#include <poll.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "export/base/terminal.h"
#include "export/proc/clock.h"
#include "export/proc/room.h"
#include "export/recording/processes.h"
#include "export/watch/products.h"
#include "export/watch/snapshot_names.h"
#include "preload/format/ring_in_memory.h"
#include "symbolize/base/memory.h"
#include "symbolize/base/text.h"

enum {
    KEPT_FILES = 3,
    LOOK_GAP_NS = 50000000,
    LOOK_GAP_PER_PROCESS_NS = 2000000, /* about a hundred times what looking at one costs */
    SECOND_TRY_NS = 2000000000,        /* after a failure; each try costs a whole conversion */
    MOST_DOUBLINGS = 7,

    LEAST_ROOM_BYTES = 2 << 20, /* a fork takes some, before any limit of the job's applies */
    SPARED_ROOM_FRACTION = 4,
    LEAST_DISK_BYTES = 1 << 20,
    SPARED_DISK_FACTOR = 2, /* times the latest file */
};

/* A full pipe must not stop the watcher. */
static bool may_speak(void)
{
    return poll(&(struct pollfd){.fd = STDERR_FILENO, .events = POLLOUT}, 1, 0) > 0;
}

/* As /dev/stdout does, whatever it leads to. */
static bool names_a_device(const char *path)
{
    return (starts_with(path, "/dev/") && !starts_with(path, "/dev/shm/")) ||
           starts_with(path, "/proc/");
}

void unattended_start(struct unattended *unattended)
{
    const struct settings *settings = &unattended->background->file->header->settings;
    unattended->longest_nap_ns = UINT64_MAX;
    if (!settings->snapshot_every_ns && !settings->snapshot_at)
        return;
    if (names_a_device(unattended->output_path)) {
        terminal_say("no snapshots can be written beside %s; name a file as the output",
                     unattended->output_path);
        return;
    }
    unattended->every_ns = settings->snapshot_every_ns;
    unattended->next_turn_ns = clock_ns(CLOCK_MONOTONIC) + unattended->every_ns;
    unattended->memory_mark = settings->snapshot_at;
}

static const char *safe_path(const struct unattended *unattended, const char *path)
{
    return convert_safe_path(unattended->background->file, unattended->output_folder, path);
}

static void note_written(struct unattended *unattended)
{
    if (unattended->is_for_memory) {
        unattended->memory_mark = 0;
        if (!unattended->background->file->header->settings.quiet && may_speak())
            terminal_say("memory has reached --snapshot-at; the trace so far is in %s",
                         unattended->path);
    } else if (++unattended->number > KEPT_FILES) {
        char *oldest =
            snapshot_name_numbered(unattended->output_path, unattended->number - KEPT_FILES);
        unlink(safe_path(unattended, oldest));
        free(oldest);
    }
}

/* `cause` is 0 if the file was written. The turns that have passed meanwhile are skipped. */
static void finish(struct unattended *unattended, int cause, const char *message)
{
    if (!cause)
        note_written(unattended);
    else if (cause != unattended->last_cause && message && may_speak())
        terminal_say("no snapshot: %s; the next will be tried all the same", message);
    unattended->last_cause = cause;
    uint64_t now_ns = clock_ns(CLOCK_MONOTONIC), every_ns = unattended->every_ns;
    if (unattended->is_for_memory) {
        unattended->next_look_ns = now_ns + ((uint64_t)SECOND_TRY_NS << unattended->doublings);
        unattended->doublings += unattended->doublings < MOST_DOUBLINGS;
    } else {
        unattended->next_turn_ns =
            now_ns + every_ns - (now_ns - unattended->next_turn_ns) % every_ns;
    }
    unattended->longest_nap_ns = UINT64_MAX;
    free(unattended->path);
    unattended->path = NULL;
}

/* If the folder is missing, the conversion says so. */
static struct statfs disk_of(const char *path)
{
    char *folder = snapshot_names_folder(path);
    struct statfs disk;
    if (statfs(folder, &disk) != 0)
        disk = (struct statfs){0};
    free(folder);
    return disk;
}

/* A write that takes the last of a disk, even for a moment, would fail the program's own. */
static bool is_nearly_full(const struct unattended *unattended, const struct statfs *disk)
{
    return disk->f_blocks &&
           (uint64_t)disk->f_bavail * disk->f_bsize <
               LEAST_DISK_BYTES + SPARED_DISK_FACTOR * unattended->last_file_bytes;
}

static void begin(struct unattended *unattended, bool is_for_memory)
{
    /* A service that is started again and again keeps one series. */
    if (!is_for_memory && !unattended->number)
        unattended->number = snapshot_names_highest(safe_path(unattended, unattended->output_path));
    unattended->is_for_memory = is_for_memory;
    unattended->gives_way = false;
    unattended->path =
        is_for_memory ? snapshot_name_for_memory(unattended->output_path)
                      : snapshot_name_numbered(unattended->output_path, unattended->number + 1);
    const char *path = safe_path(unattended, unattended->path);
    struct statfs disk = disk_of(path);
    struct error error;
    if (is_nearly_full(unattended, &disk)) {
        fail(&error, "the disk of %s is nearly full", unattended->path);
        finish(unattended, ENOSPC, error.message);
    } else if (room_shared_bytes() < LEAST_ROOM_BYTES) {
        finish(unattended, ENOMEM, "there is too little memory to write the trace");
    } else {
        background_conversion_begin(
            unattended->background,
            (struct conversion){.product = PRODUCT_FILE,
                                .format = product_format_for(path),
                                .path = path,
                                .is_modest = true,
                                .is_file_in_memory = file_system_is_in_memory(disk.f_type),
                                .scans = unattended->scans,
                                .snapshot = SNAPSHOT_WITH_SCANS});
    }
}

static bool has_reached_mark(struct unattended *unattended, uint64_t now_ns)
{
    struct tree *tree = unattended->tree;
    int64_t mark = unattended->memory_mark;
    unattended->next_look_ns = now_ns + LOOK_GAP_NS;
    if (mark < 0)
        return room_fullness(tree->file->header->attachment ? tree->root.pid : 0) * 100 >=
               (double)-mark;
    unattended->next_look_ns += tree->members.count * LOOK_GAP_PER_PROCESS_NS;
    VEC_EACH (member, &tree->members) {
        struct recorded_process *process = recording_process(tree->file, member->record);
        if (process && member->probe.pid &&
            samples_rss_bytes(&member->sampling, tree->file->header, process, &member->probe) >=
                (uint64_t)mark)
            return true;
    }
    return false;
}

void unattended_begin_if_due(struct unattended *unattended, bool has_other_job)
{
    if (!unattended->every_ns && !unattended->memory_mark)
        return;
    uint64_t now_ns = clock_ns(CLOCK_MONOTONIC);
    if (unattended->memory_mark && now_ns >= unattended->next_look_ns &&
        (unattended->memory_mark > 0 || !has_other_job) && has_reached_mark(unattended, now_ns))
        begin(unattended, true);
    else if (unattended->every_ns && now_ns >= unattended->next_turn_ns)
        begin(unattended, false);
}

/* The job's own limit holds for the room that there was at its start. */
static void mind_room(struct unattended *unattended, const struct side_job *job)
{
    uint64_t room = room_shared_bytes();
    if (unattended->job_pid != job->pid)
        unattended->job_room_bytes = room;
    unattended->job_pid = job->pid;
    uint64_t spared = unattended->job_room_bytes / SPARED_ROOM_FRACTION;
    if (room <= spared)
        side_job_stop(job, true);
    unattended->longest_nap_ns = room > spared ? (room - spared) / FASTEST_GROWTH_BYTES_PER_NS : 0;
}

void unattended_follow(struct unattended *unattended, bool is_ending)
{
    const struct converter *converter = &unattended->background->converter;
    if (!unattended->path)
        return;
    unattended->gives_way |= is_ending && !unattended->is_for_memory;
    if (unattended->background->is_busy) {
        if (unattended->gives_way)
            side_job_stop(&converter->job, false);
        else if (converter->job.state == SIDE_JOB_RUNS)
            mind_room(unattended, &converter->job);
        return;
    }
    /* A job that was stopped may have got as far as its file. */
    struct stat status;
    bool is_there = stat(converter->conversion.path, &status) == 0;
    bool is_made = converter->outcome.is_made || (is_there && !unattended->is_for_memory);
    if (is_made && is_there)
        unattended->last_file_bytes = status.st_size;
    finish(unattended, is_made ? 0 : converter->outcome.cause,
           unattended->gives_way ? NULL : converter->outcome.error.message);
}
