/* The exec family. Inside libc they call one another directly, so each needs a hook. */
#include <fcntl.h>
#include <stdarg.h>
#include <unistd.h>

#include "preload/hooks/hook.h"
#include "preload/life/lineage.h"
#include "preload/process/environment.h"

#if !__GLIBC_PREREQ(2, 34)
int execveat(int fd, const char *path, char *const arguments[], char *const environment[],
             int flags);
#endif

/* A call in its most general form, and the real function that makes it. */
struct exec {
    int (*make)(const struct exec *exec);
    int folder_fd;
    const char *path;
    char *const *arguments, *const *environment;
    int flags;
};

static int by_path(const struct exec *exec)
{
    return REAL(execve)(exec->path, exec->arguments, exec->environment);
}

static int by_search(const struct exec *exec)
{
    return REAL(execvpe)(exec->path, exec->arguments, exec->environment);
}

static int by_descriptor(const struct exec *exec)
{
    return REAL(fexecve)(exec->folder_fd, exec->arguments, exec->environment);
}

static int by_folder(const struct exec *exec)
{
    return REAL(execveat)(exec->folder_fd, exec->path, exec->arguments, exec->environment,
                          exec->flags);
}

/* Another preloaded library may have a hook for these two as well. */
static int by_path_alone(const struct exec *exec)
{
    return exec->environment == environ ? REAL(execv)(exec->path, exec->arguments) : by_path(exec);
}

static int by_search_alone(const struct exec *exec)
{
    return exec->environment == environ ? REAL(execvp)(exec->path, exec->arguments)
                                        : by_search(exec);
}

static int traced_exec(struct exec exec, const struct unwind_origin *origin)
{
    struct call call;
    exec_begin(&call, LINEAGE_TYPE("exec"), exec.folder_fd, exec.path, exec.environment, origin);
    size_t count = environment_room_to_complete(exec.environment);
    char *room[count];
    exec.environment = environment_complete(exec.environment, room, count);
    int result = exec.make(&exec);
    exec_failed(&call);
    return result;
}

HOOK int execve(const char *path, char *const arguments[], char *const environment[])
{
    return traced_exec((struct exec){by_path, AT_FDCWD, path, arguments, environment, 0}, CALLER);
}

HOOK int execv(const char *path, char *const arguments[])
{
    return traced_exec((struct exec){by_path_alone, AT_FDCWD, path, arguments, environ, 0}, CALLER);
}

HOOK int execvpe(const char *path, char *const arguments[], char *const environment[])
{
    return traced_exec((struct exec){by_search, AT_FDCWD, path, arguments, environment, 0}, CALLER);
}

HOOK int execvp(const char *path, char *const arguments[])
{
    return traced_exec((struct exec){by_search_alone, AT_FDCWD, path, arguments, environ, 0},
                       CALLER);
}

HOOK int fexecve(int fd, char *const arguments[], char *const environment[])
{
    return traced_exec((struct exec){by_descriptor, fd, "", arguments, environment, 0}, CALLER);
}

HOOK int execveat(int fd, const char *path, char *const arguments[], char *const environment[],
                  int flags)
{
    return traced_exec((struct exec){by_folder, fd, path, arguments, environment, flags}, CALLER);
}

static int exec_list(int (*make)(const struct exec *exec), bool has_environment, const char *path,
                     const char *first, va_list rest, const struct unwind_origin *origin)
{
    va_list counted;
    va_copy(counted, rest);
    size_t count = first != NULL;
    while (first && va_arg(counted, char *))
        count++;
    va_end(counted);
    char *arguments[count + 1];
    arguments[0] = (char *)first;
    for (size_t i = 1; i <= count; i++)
        arguments[i] = va_arg(rest, char *);
    char **environment = has_environment ? va_arg(rest, char **) : environ;
    return traced_exec((struct exec){make, AT_FDCWD, path, arguments, environment, 0}, origin);
}

#define EXEC_LIST(name, make, has_environment)                                    \
    HOOK int name(const char *path, const char *first, ...)                       \
    {                                                                             \
        va_list rest;                                                             \
        va_start(rest, first);                                                    \
        int result = exec_list(make, has_environment, path, first, rest, CALLER); \
        va_end(rest);                                                             \
        return result;                                                            \
    }

EXEC_LIST(execl, by_path, false)
EXEC_LIST(execle, by_path, true)
EXEC_LIST(execlp, by_search, false)
