/* Copies of the process. */
#include <fcntl.h>
#include <pty.h>
#include <sched.h>
#include <stdarg.h>
#include <unistd.h>

#include "preload/hooks/hook.h"
#include "preload/life/lineage.h"
#include "preload/thread/vfork_child.h"

static pid_t traced_fork(pid_t (*real)(void), const struct unwind_origin *origin)
{
    struct child_call call;
    fork_begin(&call, LINEAGE_TYPE("fork"), origin);
    pid_t pid = real();
    fork_end(&call, pid < 0 ? -errno : pid);
    return pid;
}

HOOK pid_t fork(void)
{
    return traced_fork(REAL(fork), CALLER);
}

HOOK pid_t _Fork(void)
{
    return traced_fork(REAL(_Fork), CALLER);
}

HOOK pid_t forkpty(int *master, char *name, const struct termios *modes, const struct winsize *size)
{
    struct child_call call;
    fork_begin(&call, LINEAGE_TYPE("fork"), CALLER);
    pid_t pid = REAL(forkpty)(master, name, modes, size);
    fork_end(&call, pid < 0 ? -errno : pid);
    return pid;
}

/* libc's own would fork, and end the parent, without passing our hooks. */
HOOK int daemon(int keep_folder, int keep_descriptors)
{
    pid_t child = fork();
    if (child > 0)
        _exit(0);
    if (child < 0 || setsid() < 0)
        return -1;
    if (!keep_folder)
        (void)!chdir("/");
    if (keep_descriptors)
        return 0;
    int nothing = open("/dev/null", O_RDWR);
    for (int fd = 0; nothing >= 0 && fd <= STDERR_FILENO; fd++)
        dup2(nothing, fd);
    if (nothing > STDERR_FILENO)
        close(nothing);
    return nothing < 0 ? -1 : 0;
}

struct sharing_child {
    struct child_call call;
    int (*body)(void *);
    void *argument;
};

static int start_sharing_child(void *start)
{
    const struct sharing_child *child = start;
    child_runs(&child->call);
    return child->body(child->argument);
}

HOOK int clone(int (*body)(void *), void *stack, int flags, void *argument, ...)
{
    va_list rest;
    va_start(rest, argument);
    void *parent_tid = va_arg(rest, void *), *tls = va_arg(rest, void *),
         *tid = va_arg(rest, void *);
    va_end(rest);
    bool shares = flags & CLONE_VM;
    if (shares && !(flags & (CLONE_VFORK | CLONE_SETTLS)) && thread_ensure())
        tracer.detour |= DETOUR_SHARED_TLS;
    if (!body || (shares && (flags & (CLONE_VFORK | CLONE_THREAD | CLONE_SETTLS)) != CLONE_VFORK))
        return REAL(clone)(body, stack, flags, argument, parent_tid, tls, tid);

    struct sharing_child child = {.body = body, .argument = argument};
    child_begin(&child.call, LINEAGE_TYPE("clone"), shares ? CHILD_SHARING : CHILD_COPY, NULL,
                CALLER);
    int pid = REAL(clone)(shares ? start_sharing_child : body, stack, flags,
                          shares ? &child : argument, parent_tid, tls, tid);
    if (shares && pid > 0)
        vfork_child_end();
    child_end(&child.call, pid < 0 ? -errno : pid);
    return pid;
}
