#include "export/recording/find.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <unistd.h>

#include "export/proc/files.h"
#include "export/recording/mapped.h"
#include "preload/format/attaching.h"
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

bool recording_open_by_pid(const char *text, struct recording_file *file, struct error *error)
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
    if (!opened || !attach_has_ended(file->header))
        return opened;
    recording_close(file);
    return fail(error, "process %ld is not traced by libtrace", pid);
}
