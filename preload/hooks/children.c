/* Making child processes, and waiting for them. */
#include <fcntl.h>
#include <sched.h>
#include <spawn.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "preload/hooks/hook.h"
#include "preload/track/descriptors.h"
#include "preload/track/lineage.h"
#include "preload/track/waits.h"

#define STARTING(label, kind, path) \
    struct child_call call;         \
    child_begin(&call, LINEAGE_TYPE(label), kind, path, CALLER)
#define STARTED() child_end(&call, result < 0 ? -errno : result)

WRAP(pid_t, fork, (void), (), STARTING("fork", CHILD_COPY, NULL), STARTED())
WRAP(pid_t, _Fork, (void), (), STARTING("fork", CHILD_COPY, NULL), STARTED())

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

HOOK int clone(int (*body)(void *), void *stack, int flags, void *argument, ...)
{
    va_list rest;
    va_start(rest, argument);
    void *parent_tid = va_arg(rest, void *), *tls = va_arg(rest, void *),
         *tid = va_arg(rest, void *);
    va_end(rest);
    if ((flags & (CLONE_VM | CLONE_VFORK | CLONE_SETTLS)) == CLONE_VM && thread_ensure())
        tracer.detour |= DETOUR_SHARED_TLS;
    if ((flags & CLONE_VM) && (flags & (CLONE_VFORK | CLONE_THREAD | CLONE_SETTLS)) != CLONE_VFORK)
        return REAL(clone)(body, stack, flags, argument, parent_tid, tls, tid);
    STARTING("clone", flags & CLONE_VM ? CHILD_SHARING : CHILD_COPY, NULL);
    int result = REAL(clone)(body, stack, flags, argument, parent_tid, tls, tid);
    STARTED();
    return result;
}

static int traced_spawn(__typeof__(&posix_spawn) real, struct call_type *type, pid_t *pid,
                        const char *path, const posix_spawn_file_actions_t *actions,
                        const posix_spawnattr_t *attributes, char *const *arguments,
                        char *const *environment, const struct unwind_origin *origin)
{
    struct child_call call;
    child_begin(&call, type, CHILD_SPAWNED, path, origin);
    pid_t own_pid = 0, *place = pid ? pid : &own_pid;
    int error = real(place, path, actions, attributes, arguments, environment);
    child_end(&call, error ? -error : *place);
    return error;
}

#define SPAWN(function, name, version)                                                         \
    HOOK int function(pid_t *pid, const char *path, const posix_spawn_file_actions_t *actions, \
                      const posix_spawnattr_t *attributes, char *const arguments[],            \
                      char *const environment[])                                               \
    {                                                                                          \
        return traced_spawn(REAL_VERSION(posix_spawn, name, version), LINEAGE_TYPE(name), pid, \
                            path, actions, attributes, arguments, environment, CALLER);        \
    }

#ifdef __x86_64__
SPAWN(spawn_old, "posix_spawn", "GLIBC_2.2.5")
SPAWN(spawnp_old, "posix_spawnp", "GLIBC_2.2.5")
SPAWN(spawn_new, "posix_spawn", "GLIBC_2.15")
SPAWN(spawnp_new, "posix_spawnp", "GLIBC_2.15")
EXPORT_VERSION(spawn_old, "posix_spawn@GLIBC_2.2.5");
EXPORT_VERSION(spawnp_old, "posix_spawnp@GLIBC_2.2.5");
EXPORT_VERSION(spawn_new, "posix_spawn@@GLIBC_2.15");
EXPORT_VERSION(spawnp_new, "posix_spawnp@@GLIBC_2.15");
#else
SPAWN(posix_spawn, "posix_spawn", NULL)
SPAWN(posix_spawnp, "posix_spawnp", NULL)
#endif

/* libc starts these children itself. Their shell joins the recording as any program does. */
#define WAITING(label) \
    struct call call;  \
    wait_begin(&call, WAIT_TYPE(label), NULL, CALLER)

WRAP(int, system, (const char *command), (command), WAITING("system"),
     wait_end(&call, result < 0 ? errno : 0))

HOOK FILE *popen(const char *command, const char *mode)
{
    WAITING("popen");
    FILE *stream = REAL(popen)(command, mode);
    wait_end(&call, stream ? 0 : errno);
    if (stream)
        descriptors_opened(stream->_fileno, call.thread ? name_intern_string("pipe") : 0, 0);
    return stream;
}

HOOK int pclose(FILE *stream)
{
    WAITING("pclose");
    int fd = stream->_fileno;
    uint64_t mark = descriptors_mark(fd);
    int result = REAL(pclose)(stream);
    descriptors_closed_since(fd, mark);
    wait_end(&call, result < 0 ? errno : 0);
    return result;
}

static void end_wait(struct call *call, pid_t result, const int *status)
{
    wait_end(call, result < 0 ? errno : 0);
    if (result > 0 && (WIFEXITED(*status) || WIFSIGNALED(*status)))
        child_reaped(result, *status);
}

/* We want the status even if the program does not. */
#define REAP(name, ...)                                                                        \
    WRAP(pid_t, name, __VA_ARGS__, int own_status = 0; status = status ? status : &own_status; \
         WAITING(#name), end_wait(&call, result, status))

REAP(wait, (int *status), (status))
REAP(waitpid, (pid_t pid, int *status, int flags), (pid, status, flags))
REAP(wait3, (int *status, int flags, struct rusage *usage), (status, flags, usage))
REAP(wait4, (pid_t pid, int *status, int flags, struct rusage *usage), (pid, status, flags, usage))

HOOK int waitid(idtype_t type, id_t id, siginfo_t *info, int flags)
{
    WAITING("waitid");
    int result = REAL(waitid)(type, id, info, flags);
    wait_end(&call, result < 0 ? errno : 0);
    if (result < 0 || !info || !info->si_pid)
        return result;
    if (info->si_code == CLD_EXITED)
        child_reaped(info->si_pid, W_EXITCODE(info->si_status, 0));
    else if (info->si_code == CLD_KILLED || info->si_code == CLD_DUMPED)
        child_reaped(info->si_pid, W_EXITCODE(0, info->si_status));
    return result;
}
