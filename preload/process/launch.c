#include "preload/process/launch.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sched.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "preload/base/real.h"
#include "preload/format/shared.h"
#include "preload/format/text.h"
#include "preload/process/environment.h"
#include "preload/process/tracer.h"

enum {
    CHILD_STACK_BYTES = 8 << 10,
    MAX_SWEPT_DESCRIPTORS = 1 << 16,
    MAX_PASSED_VARIABLES = 8,
    TINY_DESCRIPTOR_LIMIT = 16,
};

/* The two children share the root's memory, and it sleeps until the second has called exec. */
static struct {
    char *arguments[5], *environment[MAX_PASSED_VARIABLES];
    long result;
    _Alignas(16) char stacks[2][CHILD_STACK_BYTES];
} launch BULKY;

/* Above a library in /tmp, say, anyone could have left a program of that name. */
static bool is_trusted(const char *command, const char *library)
{
    struct stat of_command, of_library;
    return SYS(newfstatat, AT_FDCWD, command, &of_command, AT_SYMLINK_NOFOLLOW) == 0 &&
           SYS(newfstatat, AT_FDCWD, library, &of_library, 0) == 0 &&
           (of_command.st_uid == 0 || of_command.st_uid == of_library.st_uid);
}

const char *launch_find_command(void)
{
    static const char *const places[] = {"/libtrace", "/../bin/libtrace", "/../../bin/libtrace",
                                         "/../../../bin/libtrace"};
    static BULKY char path[RECORDING_PATH_BYTES];
    if (*path)
        return path;
    /* Through /proc, the library's name becomes absolute and free of links. */
    const char *library = real_own_object()->l_name;
    long fd = SYS(openat, AT_FDCWD, library, O_PATH | O_CLOEXEC);
    char link[32];
    struct text name = text_in(link, sizeof link), text = text_in(path, sizeof path);
    text_add(&name, "/proc/self/fd/");
    text_add_number(&name, fd, 10, 1);
    if (fd < 0 || !sys_read_link(link, path, sizeof path))
        text_add(&text, library);
    if (fd >= 0)
        SYS(close, fd);
    const char *slash = strrchr(path, '/');
    size_t folder_length = slash ? (size_t)(slash - path) : 0;
    size_t count = sizeof places / sizeof *places;
    for (size_t i = 0; i <= count; i++) { /* ending on the first, for the error message */
        text.length = folder_length;
        text_add(&text, places[i % count]);
        if (SYS(faccessat, AT_FDCWD, path, X_OK) == 0 && (i == 0 || is_trusted(path, library)))
            break;
    }
    return path;
}

bool launch_would_be_hidden(void)
{
    int subreaper = 0;
    SYS(prctl, PR_GET_CHILD_SUBREAPER, &subreaper);
    char own[48], for_children[48];
    sys_read_link("/proc/self/ns/pid", own, sizeof own);
    sys_read_link("/proc/self/ns/pid_for_children", for_children, sizeof for_children);
    if (tracer.pid != 1 && !subreaper && strcmp(own, for_children) == 0)
        return true;
    launch_find_command(); /* now, before the program can change its folder */
    return false;
}

/* Leaves stderr, and the descriptors that the watcher expects. */
static long arrange_descriptors(void)
{
    struct rlimit limit = {0};
    SYS(prlimit64, 0, RLIMIT_NOFILE, NULL, &limit);
    SYS(close, STDIN_FILENO);
    SYS(close, STDOUT_FILENO);
    if (SYS(close_range, WATCHER_RECORDING_FD, ~0u, 0) < 0)
        for (rlim_t fd = WATCHER_RECORDING_FD; fd < limit.rlim_cur && fd < MAX_SWEPT_DESCRIPTORS;
             fd++)
            SYS(close, fd);
    limit.rlim_cur = limit.rlim_max;
    SYS(prlimit64, 0, RLIMIT_NOFILE, &limit, NULL);
    long fd;
    do
        fd = SYS(openat, AT_FDCWD, "/", O_PATH);
    while (fd >= 0 && fd < WATCHER_RECORDING_FD);
    SYS(close, WATCHER_RECORDING_FD);
    fd = SYS(openat, AT_FDCWD, image_paths.recording, O_RDWR | O_NOFOLLOW);
    if (fd >= 0 && SYS(pidfd_open, tracer.pid, 0) == WATCHER_ROOT_FD)
        SYS(fcntl, WATCHER_ROOT_FD, F_SETFD, 0); /* a pidfd starts as close-on-exec */
    /* The limit may be tiny, and the watcher has no use for these two. But an output of /dev/stdout
     * must not lead to some file that the watcher opens later. */
    SYS(close, STDIN_FILENO);
    if (limit.rlim_cur < TINY_DESCRIPTOR_LIMIT)
        SYS(close, STDOUT_FILENO);
    return fd;
}

static int become_watcher(void *unused)
{
    (void)unused;
    SYS(setsid);
    SYS(prlimit64, 0, RLIMIT_CORE, &(struct rlimit){0}, NULL); /* it is in the program's folder */
    launch.result = arrange_descriptors();
    if (launch.result >= 0) {
        launch.result = 0;
        /* Not SYS, which would count this call as under way in the root for ever. */
        launch.result = raw_syscall(SYS_execve, (long)launch.arguments[0], (long)launch.arguments,
                                    (long)launch.environment, 0, 0, 0);
    }
    return 0;
}

/* No exit signal, so that the program gets no SIGCHLD and its wait calls see nothing. */
static long run_child(int (*body)(void *), int level)
{
    int saved_errno = errno;
    /* By this name it is libc's, and not that of a sanitizer which has not started yet. */
    long pid = REAL_VERSION(clone, "__clone", NULL)(body, launch.stacks[level] + CHILD_STACK_BYTES,
                                                    CLONE_VM | CLONE_VFORK, NULL);
    if (pid < 0)
        launch.result = -errno;
    errno = saved_errno;
    return pid;
}

static int orphan_watcher(void *unused)
{
    (void)unused;
    long pid = run_child(become_watcher, 1);
    if (pid > 0 && launch.result < 0) /* it has ended already */
        SYS(wait4, pid, NULL, __WALL);
    else if (pid > 0)
        recording.header->mailbox.watcher_pid = (int32_t)pid;
    return 0;
}

static void choose_environment(void)
{
    static const char *const passed[] = {
        "NO_COLOR=", "TERM=", "LANG=", "LC_ALL=", "LC_CTYPE=", "LD_LIBRARY_PATH="};
    size_t count = 0;
    launch.environment[count++] = RECORDING_VARIABLE "=" RECORDING_OFF;
    for (char *const *entry = environment_current(); *entry; entry++)
        for (size_t i = 0; i < sizeof passed / sizeof *passed; i++)
            if (strncmp(*entry, passed[i], strlen(passed[i])) == 0 &&
                count < MAX_PASSED_VARIABLES - 1)
                launch.environment[count++] = *entry;
    launch.environment[count] = NULL;
}

long launch_watcher(const char *command)
{
    launch.arguments[0] = (char *)command;
    launch.arguments[1] = "watch";
    launch.arguments[2] = image_paths.recording;
    launch.arguments[3] = image_paths.output;
    choose_environment();
    /* The watcher keeps this mask, so that what ends the program does not end it. */
    uint64_t mask = signals_block();
    long pid = run_child(orphan_watcher, 0);
    if (pid > 0) /* it has left our memory, so it has ended */
        SYS(wait4, pid, NULL, __WALL);
    signals_restore(mask);
    return launch.result;
}

bool launch_has_failed(void)
{
    if (!tracer_is_root())
        return false;
    long fd = SYS(pidfd_open, recording.header->mailbox.watcher_pid, 0);
    if (fd < 0)
        return fd == -ESRCH;
    long ended = SYS(ppoll, &((struct pollfd){(int)fd, POLLIN, 0}), 1, &(struct timespec){0});
    SYS(close, fd);
    return ended > 0;
}
