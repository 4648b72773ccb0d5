/* fcntl, ioctl and file locks. What only reads or sets a flag passes straight through. */
#include "preload/hooks/control.h"

#include <stdarg.h>
#include <sys/file.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "preload/hooks/io_shapes.h"

bool control_may_block(unsigned request)
{
    return request != FIOCLEX && request != FIONCLEX && request != FIONBIO && request != FIONREAD &&
           request != TCGETS && request != TIOCGWINSZ && request != TIOCGPGRP;
}

HOOK int ioctl(int fd, unsigned long request, ...)
{
    void *argument = OPTIONAL_ARGUMENT(void *, request);
    if (!control_may_block(request))
        return REAL(ioctl)(fd, request, argument);
    BY_FD("ioctl", OTHER);
    int result = REAL(ioctl)(fd, request, argument);
    io_end(&io, ONLY_MINUS_ONE(result));
    return result;
}

static struct call_type *fcntl_type(int command)
{
    if (command == F_DUPFD || command == F_DUPFD_CLOEXEC)
        return IO_TYPE("fcntl", CREATE);
    if (command == F_SETLKW || command == F_OFD_SETLKW)
        return CALL_TYPE("fcntl", LOCK, OTHER);
    return command == F_SETLK || command == F_OFD_SETLK ? IO_TYPE("fcntl", OTHER) : NULL;
}

static int traced_fcntl(__typeof__(&fcntl) real, int fd, int command, void *argument,
                        const struct unwind_origin *origin)
{
    struct call_type *type = fcntl_type(command);
    if (!type)
        return real(fd, command, argument);
    struct io_call io;
    io_begin_fd(&io, type, fd, origin);
    int result = real(fd, command, argument);
    if (type->action == ACTION_CREATE)
        io_end_open(&io, result);
    else
        io_end(&io, result);
    return result;
}

#define FCNTL(name)                                                                               \
    HOOK int name(int fd, int command, ...)                                                       \
    {                                                                                             \
        return traced_fcntl(REAL(name), fd, command, OPTIONAL_ARGUMENT(void *, command), CALLER); \
    }

FCNTL(fcntl)
FCNTL(fcntl64)

/* A file lock is a lock wait if it may block, and plain I/O if not. */
#define FILE_LOCK(name, label, may_block, ...)                                                     \
    WRAP(int, name, __VA_ARGS__, struct io_call io;                                                \
         io_begin_fd(&io, (may_block) ? CALL_TYPE(label, LOCK, OTHER) : IO_TYPE(label, OTHER), fd, \
                     CALLER),                                                                      \
         io_end(&io, result))

FILE_LOCK(flock, "flock", !(how & (LOCK_NB | LOCK_UN)), (int fd, int how), (fd, how))
FILE_LOCK(lockf, "lockf", how == F_LOCK, (int fd, int how, off_t bytes), (fd, how, bytes))
FILE_LOCK(lockf64, "lockf", how == F_LOCK, (int fd, int how, off_t bytes), (fd, how, bytes))
