/* The exec family. Inside libc they call one another directly, so each needs a hook. */
#include <fcntl.h>
#include <stdarg.h>
#include <unistd.h>

#include "preload/hooks/hook.h"
#include "preload/track/lineage.h"

#define REPLACING(folder_fd, path) \
    struct call call;              \
    exec_begin(&call, LINEAGE_TYPE("exec"), folder_fd, path, CALLER)
#define EXEC(name, folder_fd, path, ...) \
    WRAP(int, name, __VA_ARGS__, REPLACING(folder_fd, path), exec_failed(&call))
#define ARGUMENTS char *const arguments[]
#define ENVIRONMENT char *const environment[]

EXEC(execve, AT_FDCWD, path, (const char *path, ARGUMENTS, ENVIRONMENT),
     (path, arguments, environment))
EXEC(execv, AT_FDCWD, path, (const char *path, ARGUMENTS), (path, arguments))
EXEC(execvp, AT_FDCWD, path, (const char *path, ARGUMENTS), (path, arguments))
EXEC(execvpe, AT_FDCWD, path, (const char *path, ARGUMENTS, ENVIRONMENT),
     (path, arguments, environment))
EXEC(fexecve, fd, "", (int fd, ARGUMENTS, ENVIRONMENT), (fd, arguments, environment))
EXEC(execveat, fd, path, (int fd, const char *path, ARGUMENTS, ENVIRONMENT, int flags),
     (fd, path, arguments, environment, flags))

static int exec_list(__typeof__(&execve) real, bool has_environment, const char *path,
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
    struct call call;
    exec_begin(&call, LINEAGE_TYPE("exec"), AT_FDCWD, path, origin);
    int result = real(path, arguments, has_environment ? va_arg(rest, char **) : environ);
    exec_failed(&call);
    return result;
}

#define EXEC_LIST(name, real, has_environment)                                          \
    HOOK int name(const char *path, const char *first, ...)                             \
    {                                                                                   \
        va_list rest;                                                                   \
        va_start(rest, first);                                                          \
        int result = exec_list(REAL(real), has_environment, path, first, rest, CALLER); \
        va_end(rest);                                                                   \
        return result;                                                                  \
    }

EXEC_LIST(execl, execve, false)
EXEC_LIST(execle, execve, true)
EXEC_LIST(execlp, execvpe, false)
