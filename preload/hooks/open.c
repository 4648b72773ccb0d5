/* Calls that make, copy and close descriptors. */
#include <dirent.h>
#include <stdarg.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/fanotify.h>
#include <sys/inotify.h>
#include <sys/mman.h>
#include <sys/signalfd.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include "preload/hooks/io_shapes.h"
#include "preload/io/descriptors.h"

#define OPEN(name, label, folder_fd, ...) \
    WRAP(int, name, __VA_ARGS__, BY_PATH_AT(label, OPEN, folder_fd), io_end_open(&io, result))
#define MODE OPTIONAL_ARGUMENT(mode_t, flags)

OPEN(open, "open", AT_FDCWD, (const char *path, int flags, ...), (path, flags, MODE))
OPEN(open64, "open", AT_FDCWD, (const char *path, int flags, ...), (path, flags, MODE))
OPEN(__open_2, "open", AT_FDCWD, (const char *path, int flags), (path, flags))
OPEN(__open64_2, "open", AT_FDCWD, (const char *path, int flags), (path, flags))
OPEN(openat, "openat", at, (int at, const char *path, int flags, ...), (at, path, flags, MODE))
OPEN(openat64, "openat", at, (int at, const char *path, int flags, ...), (at, path, flags, MODE))
OPEN(__openat_2, "openat", at, (int at, const char *path, int flags), (at, path, flags))
OPEN(__openat64_2, "openat", at, (int at, const char *path, int flags), (at, path, flags))
OPEN(creat, "creat", AT_FDCWD, (const char *path, mode_t mode), (path, mode))
OPEN(creat64, "creat", AT_FDCWD, (const char *path, mode_t mode), (path, mode))

#define TEMPORARY_FORM(name, label, ...) \
    WRAP(int, name, __VA_ARGS__, BY_PATH(label, OPEN), io_end_open_as(&io, result, path))
#define TEMPORARY(name, ...) \
    TEMPORARY_FORM(name, #name, __VA_ARGS__) TEMPORARY_FORM(name##64, #name, __VA_ARGS__)

TEMPORARY(mkstemp, (char *path), (path))
TEMPORARY(mkostemp, (char *path, int flags), (path, flags))
TEMPORARY(mkstemps, (char *path, int suffix), (path, suffix))
TEMPORARY(mkostemps, (char *path, int suffix, int flags), (path, suffix, flags))

WRAP(DIR *, opendir, (const char *path), (path), BY_PATH("opendir", OPEN),
     io_end_open(&io, result ? dirfd(result) : -1))

WRAP(int, eventfd, (unsigned count, int flags), (count, flags), BY_NAME("eventfd", "eventfd"),
     (io_end_open(&io, result), channel_keys_note_eventfd(result)))
CREATE(epoll_create, "epoll", (int size), (size))
CREATE(epoll_create1, "epoll", (int flags), (flags))
CREATE(timerfd_create, "timerfd", (clockid_t clock, int flags), (clock, flags))
CREATE(signalfd, "signalfd", (int fd, const sigset_t *set, int flags), (fd, set, flags))
CREATE(inotify_init, "inotify", (void), ())
CREATE(inotify_init1, "inotify", (int flags), (flags))
CREATE(fanotify_init, "fanotify", (unsigned flags, unsigned file_flags), (flags, file_flags))
CREATE(posix_openpt, NULL, (int flags), (flags))
CREATE(open_by_handle_at, NULL, (int mount, struct file_handle *handle, int flags),
       (mount, handle, flags))
CREATE(memfd_create, "memfd", (const char *name, unsigned flags), (name, flags))
CREATE(shm_open, NULL, (const char *name, int flags, mode_t mode), (name, flags, mode))
WRAP(int, pipe, (int fds[2]), (fds), BY_NAME("pipe", "pipe"), io_end_pair(&io, result, fds))
WRAP(int, pipe2, (int fds[2], int flags), (fds, flags), BY_NAME("pipe2", "pipe"),
     io_end_pair(&io, result, fds))

/* A program that looks for one of these at run time must not find ours where libc has none, so they
 * are exported only under the version that brought them. */
#define RECENT(name, version, parameters, ...)                                                \
    WRAP_REAL(int, versioned_##name, REAL_VERSION(versioned_##name, #name, NULL), parameters, \
              __VA_ARGS__, io_end_open(&io, result))                                          \
    EXPORT_VERSION(versioned_##name, #name "@" version);

RECENT(openat2, "GLIBC_2.43", (int at, const char *path, const void *how, size_t bytes),
       (at, path, how, bytes), BY_PATH_AT("openat2", OPEN, at))
RECENT(pidfd_open, "GLIBC_2.36", (pid_t pid, unsigned flags), (pid, flags),
       BY_NAME("pidfd_open", "pidfd"))
RECENT(pidfd_getfd, "GLIBC_2.36", (int pidfd, int fd, unsigned flags), (pidfd, fd, flags),
       BY_NAME("pidfd_getfd", NULL))

#define DUPLICATE(name, ...) \
    WRAP(int, name, __VA_ARGS__, BY_FD(#name, CREATE), io_end_open(&io, result))

DUPLICATE(dup, (int fd), (fd))
DUPLICATE(dup2, (int fd, int to), (fd, to))
DUPLICATE(dup3, (int fd, int to, int flags), (fd, to, flags))

#define CLOSING(label, fd) \
    struct io_call io;     \
    io_begin_close(&io, IO_TYPE(label, CLOSE), fd, CALLER)

/* libc answers NULL with an error, although its header promises the compiler otherwise. */
static int descriptor_of(DIR *volatile folder)
{
    return folder ? dirfd(folder) : -1;
}

WRAP(int, close, (int fd), (fd), CLOSING("close", fd), io_end(&io, result))
WRAP(int, closedir, (DIR * folder), (folder), CLOSING("closedir", descriptor_of(folder)),
     io_end(&io, result))

HOOK int close_range(unsigned first, unsigned last, int flags)
{
    struct io_call io;
    io_begin_close_range(&io, IO_TYPE("close_range", CLOSE), first, last, flags, CALLER);
    int result = REAL(close_range)(first, last, flags);
    io_end(&io, result);
    return result;
}

HOOK void closefrom(int first)
{
    struct io_call io;
    io_begin_close_range(&io, IO_TYPE("closefrom", CLOSE), first < 0 ? 0 : first, ~0u, 0, CALLER);
    REAL(closefrom)(first);
    io_end(&io, 0);
}

/* libc copies the terminal to the three standard descriptors, and closes it, past our hooks. */
HOOK int login_tty(int fd)
{
    int result = REAL(login_tty)(fd);
    for (int standard = 0; result == 0 && standard <= STDERR_FILENO; standard++)
        descriptors_opened(standard, 0, 0);
    if (result == 0 && fd > STDERR_FILENO)
        descriptors_closing(fd);
    return result;
}
