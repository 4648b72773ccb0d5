/* Commands for a tree that is running. They reach it through its recording alone. */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <unistd.h>

#include "export/arguments/destination.h"
#include "export/base/terminal.h"
#include "export/cli/commands.h"
#include "export/proc/files.h"
#include "export/recording/mapped.h"
#include "export/watch/convert.h"
#include "export/watch/watchers_scans.h"
#include "preload/format/shared.h"
#include "symbolize/base/memory.h"

/* `libtrace run` and the watcher have the recording open under one number. Returns its path, for
 * the caller to free, or NULL if the process has no recording there. */
static char *held_recording(pid_t pid, int *fd)
{
    char *link = xasprintf("/proc/%d/fd/%d", pid, WATCHER_RECORDING_FD),
         path[RECORDING_PATH_BYTES] = "";
    char *end = readlink(link, path, sizeof path - 1) > 0 ? mapped_end_of_name(path) : NULL;
    struct stat status;
    bool holds = end && stat(link, &status) == 0 && S_ISREG(status.st_mode) && status.st_size;
    *fd = holds ? open(link, O_RDWR | O_CLOEXEC | O_NONBLOCK) : -1;
    free(link);
    return *fd >= 0 ? xstrndup(path, end - path) : NULL;
}

/* For a recording that has been removed from its folder. */
static int open_through_holder(const char *path)
{
    proc_list processes = proc_processes();
    int fd = -1;
    for (size_t i = 0; i < processes.count && fd < 0; i++) {
        char *held = held_recording(processes.items[i], &fd);
        if (held && strcmp(lbasename(held), lbasename(path)) != 0) {
            close(fd);
            fd = -1;
        }
        free(held);
    }
    VEC_FREE(&processes);
    errno = ENOENT;
    return fd;
}

/* The process may see other folders than we do. */
static int open_as_seen_by(const struct mapped *mapped)
{
    char *places[] = {xasprintf("/proc/%d/map_files/%" PRIx64 "-%" PRIx64, mapped->thread,
                                mapped->start, mapped->end),
                      xasprintf("/proc/%d/root%s", mapped->thread, mapped->path),
                      xstrdup(mapped->path)};
    int fd = -1;
    for (size_t i = 0; i < ARRAY_SIZE(places); i++) {
        fd = fd < 0 ? open(places[i], O_RDWR | O_CLOEXEC | O_NONBLOCK | (i ? O_NOFOLLOW : 0)) : fd;
        free(places[i]);
    }
    return fd < 0 && errno == ENOENT ? open_through_holder(mapped->path) : fd;
}

static bool open_recording_of(const char *text, struct recording_file *file, struct error *error)
{
    char *end;
    long pid = strtol(text, &end, 10);
    if (end == text || *end || pid <= 0 || pid > INT_MAX)
        return fail(error, "'%s' is not a process id", text);
    int fd;
    /* This comes first, since `libtrace run` may itself be part of another traced tree. */
    struct mapped mapped = {.path = held_recording((pid_t)pid, &fd)};
    if (!mapped.path && !mapped_find((pid_t)pid, &mapped))
        return fail(error, "cannot look at process %ld: %s", pid,
                    strerror(errno == ENOENT ? ESRCH : errno));
    if (!mapped.path)
        return fail(error, "process %ld is not traced by libtrace", pid);
    if (fd < 0)
        fd = open_as_seen_by(&mapped);
    bool opened = fd >= 0 ? recording_open(file, fd, mapped.path, error)
                          : fail(error, "cannot open %s: %s", mapped.path, strerror(errno));
    free(mapped.path);
    return opened;
}

static char *unused_snapshot_name(const char *pid)
{
    for (int number = 1;; number++) {
        char *name = xasprintf("libtrace-%s-snapshot-%d.pftrace", pid, number);
        if (access(name, F_OK) != 0)
            return name;
        free(name);
    }
}

static int snapshot(const struct arguments *arguments)
{
    struct error error;
    struct recording_file file;
    const char *output = flag_value(arguments, "output"), *leaks = flag_value(arguments, "leaks");
    struct settings settings = {0};
    const struct setting_spec *spec = setting_specs;
    while (spec->offset != offsetof(struct settings, leaks))
        spec++;
    if ((leaks && !settings_set(&settings, spec, leaks) &&
         !fail(&error, "--leaks accepts %s, not '%s'", spec->accepts, leaks)) ||
        (output && !destination_check(output, true, NULL, &error)) ||
        !open_recording_of(arguments->operands[0], &file, &error))
        return command_fail(&error);
    char *trace = output ? xstrdup(output) : unused_snapshot_name(arguments->operands[0]);
    struct code code = {0};
    struct scans scans = {0};
    struct conversion conversion = {.path = trace,
                                    .scans = &scans,
                                    .summary = stderr,
                                    .snapshot = settings.leaks == LEAKS_OFF ? SNAPSHOT_WITHOUT_SCANS
                                                : settings.leaks == LEAKS_ALL
                                                    ? SNAPSHOT_WITH_ALL_SCANS
                                                    : SNAPSHOT_WITH_SCANS};
    watchers_scans_fetch(&file, conversion.snapshot, &scans);
    bool written = convert(&file, &code, &conversion, &error);
    free(trace);
    scans_free(&scans);
    code_free(&code);
    recording_close(&file);
    return written ? STATUS_DONE : command_fail(&error);
}

static int set_paused(const struct arguments *arguments, bool paused)
{
    struct error error;
    struct recording_file file;
    if (!open_recording_of(arguments->operands[0], &file, &error))
        return command_fail(&error);
    if (recording_scope(file.header).paused == paused) {
        terminal_say("recording was already %s", paused ? "stopped" : "on");
    } else {
        uint64_t end;
        ref where =
            recording_claim(file.header, sizeof(struct recorded_switch), 0, &end) / REF_BYTES;
        recording_refresh(&file);
        struct recorded_switch *record = recording_record(&file, where, sizeof *record);
        if (record)
            record->time = recording_clock_now(&file).ticks;
        recording_switch(file.header, record, where, paused, 0);
    }
    recording_close(&file);
    return STATUS_DONE;
}

static int start(const struct arguments *arguments)
{
    return set_paused(arguments, false);
}

static int stop(const struct arguments *arguments)
{
    return set_paused(arguments, true);
}

#define ON_ONE_PROCESS .operands = "PID", .min_operands = 1, .max_operands = 1

const struct command command_snapshot = {
    .name = "snapshot",
    ON_ONE_PROCESS,
    .purpose = "Writes the trace so far of a running program, which goes on undisturbed.\n"
               "PID may be any process of the traced tree, or its `libtrace run`.",
    .example = "libtrace snapshot $(pidof server) -o now.pftrace",
    .flags =
        (const struct flag[]){
            {"output", 'o', "FILE", "Where the trace goes; by default a new file here."},
            {"leaks", 0, "NAME",
             "Scan all processes for lost blocks, or none (off), whatever the run's setting."},
            {0}},
    .run = snapshot,
};

const struct command command_start = {
    .name = "start",
    ON_ONE_PROCESS,
    .purpose = "Starts recording in a running traced tree that is paused.",
    .example = "libtrace start $(pidof server)",
    .run = start,
};

const struct command command_stop = {
    .name = "stop",
    ON_ONE_PROCESS,
    .purpose = "Pauses recording in a running traced tree.\nFrees of blocks that were recorded "
               "still count.",
    .example = "libtrace stop $(pidof server)",
    .run = stop,
};
