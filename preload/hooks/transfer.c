/* Reading, writing, seeking, copying and syncing. */
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <unistd.h>

#include "preload/hooks/io_shapes.h"

#define BUFFER(qualifier) int fd, qualifier void *data, size_t bytes
#define TRANSFER_AT(name, label, action, ...)              \
    WRAP(ssize_t, name, __VA_ARGS__, BY_FD(label, action), \
         (io_note_offset(&io, at), io_end_transfer(&io, result, data, bytes)))

TRANSFER(read, "read", READ, (BUFFER()), (fd, data, bytes))
TRANSFER(__read_chk, "read", READ, (BUFFER(), size_t room), (fd, data, bytes, room))
TRANSFER_AT(pread, "pread", READ, (BUFFER(), off_t at), (fd, data, bytes, at))
TRANSFER_AT(pread64, "pread", READ, (BUFFER(), off_t at), (fd, data, bytes, at))
TRANSFER_AT(__pread_chk, "pread", READ, (BUFFER(), off_t at, size_t room),
            (fd, data, bytes, at, room))
TRANSFER_AT(__pread64_chk, "pread", READ, (BUFFER(), off_t at, size_t room),
            (fd, data, bytes, at, room))
TRANSFER(write, "write", WRITE, (BUFFER(const)), (fd, data, bytes))
TRANSFER_AT(pwrite, "pwrite", WRITE, (BUFFER(const), off_t at), (fd, data, bytes, at))
TRANSFER_AT(pwrite64, "pwrite", WRITE, (BUFFER(const), off_t at), (fd, data, bytes, at))

/* libc's own would not pass the hooks above. */
WRAP(int, eventfd_read, (int fd, eventfd_t *value), (fd, value), BY_FD("read", READ),
     io_end_transfer(&io, result ? -1 : (ssize_t)sizeof *value, value, sizeof *value))
WRAP(int, eventfd_write, (int fd, eventfd_t value), (fd, value), BY_FD("write", WRITE),
     io_end_transfer(&io, result ? -1 : (ssize_t)sizeof value, &value, sizeof value))

#define PARTS int fd, const struct iovec *parts, int count
#define VECTOR(name, label, action, ...) \
    WRAP(ssize_t, name, __VA_ARGS__, BY_FD(label, action), io_end_vector(&io, result, parts, count))
#define VECTOR_AT(name, label, action, ...)                \
    WRAP(ssize_t, name, __VA_ARGS__, BY_FD(label, action), \
         (io_note_offset(&io, at), io_end_vector(&io, result, parts, count)))

VECTOR(readv, "readv", READ, (PARTS), (fd, parts, count))
VECTOR_AT(preadv, "preadv", READ, (PARTS, off_t at), (fd, parts, count, at))
VECTOR_AT(preadv64, "preadv", READ, (PARTS, off_t at), (fd, parts, count, at))
VECTOR_AT(preadv2, "preadv2", READ, (PARTS, off_t at, int flags), (fd, parts, count, at, flags))
VECTOR_AT(preadv64v2, "preadv2", READ, (PARTS, off_t at, int flags), (fd, parts, count, at, flags))
VECTOR(writev, "writev", WRITE, (PARTS), (fd, parts, count))
VECTOR_AT(pwritev, "pwritev", WRITE, (PARTS, off_t at), (fd, parts, count, at))
VECTOR_AT(pwritev64, "pwritev", WRITE, (PARTS, off_t at), (fd, parts, count, at))
VECTOR_AT(pwritev2, "pwritev2", WRITE, (PARTS, off_t at, int flags), (fd, parts, count, at, flags))
VECTOR_AT(pwritev64v2, "pwritev2", WRITE, (PARTS, off_t at, int flags),
          (fd, parts, count, at, flags))

#define COPY(name, label, ...)                          \
    WRAP(ssize_t, name, __VA_ARGS__, struct io_call io; \
         io_begin_copy(&io, IO_TYPE(label, WRITE), from, to, CALLER), io_end_copy(&io, result))
#define RANGES int from, off_t *from_at, int to, off_t *to_at, size_t bytes, unsigned flags

COPY(sendfile, "sendfile", (int to, int from, off_t *at, size_t bytes), (to, from, at, bytes))
COPY(sendfile64, "sendfile", (int to, int from, off_t *at, size_t bytes), (to, from, at, bytes))
COPY(copy_file_range, "copy_file_range", (RANGES), (from, from_at, to, to_at, bytes, flags))
COPY(splice, "splice", (RANGES), (from, from_at, to, to_at, bytes, flags))

/* It takes nothing out of its source, whose bytes count when they are read. */
WRAP(ssize_t, tee, (int from, int fd, size_t bytes, unsigned flags), (from, fd, bytes, flags),
     BY_FD("tee", WRITE), io_end_transfer(&io, result, NULL, 0))

#define SEEK(name)                                                                         \
    WRAP(off_t, name, (int fd, off_t by, int from), (fd, by, from), BY_FD("lseek", OTHER), \
         (io_note_offset(&io, result), io_end(&io, ONLY_MINUS_ONE(result))))

SEEK(lseek)
SEEK(lseek64)
WRAP(ssize_t, readahead, (int fd, off_t at, size_t bytes), (fd, at, bytes),
     BY_FD("readahead", OTHER), io_end(&io, result))

#define RETURNS_ERROR(name, label, ...)                                          \
    WRAP_REAL(int, name, REAL_OR_ENOSYS(name), __VA_ARGS__, BY_FD(label, OTHER), \
              io_end_with_error(&io, result))
#define RANGE int fd, off_t at, off_t bytes

RETURNS_ERROR(posix_fadvise, "posix_fadvise", (RANGE, int advice), (fd, at, bytes, advice))
RETURNS_ERROR(posix_fadvise64, "posix_fadvise", (RANGE, int advice), (fd, at, bytes, advice))
RETURNS_ERROR(posix_fallocate, "posix_fallocate", (RANGE), (fd, at, bytes))
RETURNS_ERROR(posix_fallocate64, "posix_fallocate", (RANGE), (fd, at, bytes))

FD_CALL(fsync, "fsync", SYNC, (int fd), (fd))
FD_CALL(fdatasync, "fdatasync", SYNC, (int fd), (fd))
FD_CALL(syncfs, "syncfs", SYNC, (int fd), (fd))
FD_CALL(sync_file_range, "sync_file_range", SYNC, (RANGE, unsigned flags), (fd, at, bytes, flags))
WRAP(int, msync, (void *address, size_t bytes, int flags), (address, bytes, flags),
     struct io_call io;
     io_begin_named(&io, IO_TYPE("msync", SYNC), NULL, CALLER), io_end(&io, result))

HOOK void sync(void)
{
    struct io_call io;
    io_begin_named(&io, IO_TYPE("sync", SYNC), NULL, CALLER);
    REAL(sync)();
    io_end(&io, 0);
}
