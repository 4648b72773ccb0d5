/* Reading, writing, copying and syncing. */
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <unistd.h>

#include "preload/hooks/io_shapes.h"

#define BUFFER(qualifier) int fd, qualifier void *data, size_t bytes

TRANSFER(read, "read", READ, (BUFFER()), (fd, data, bytes))
TRANSFER(__read_chk, "read", READ, (BUFFER(), size_t room), (fd, data, bytes, room))
TRANSFER(pread, "pread", READ, (BUFFER(), off_t at), (fd, data, bytes, at))
TRANSFER(pread64, "pread", READ, (BUFFER(), off_t at), (fd, data, bytes, at))
TRANSFER(__pread_chk, "pread", READ, (BUFFER(), off_t at, size_t room), (fd, data, bytes, at, room))
TRANSFER(__pread64_chk, "pread", READ, (BUFFER(), off_t at, size_t room),
         (fd, data, bytes, at, room))
TRANSFER(write, "write", WRITE, (BUFFER(const)), (fd, data, bytes))
TRANSFER(pwrite, "pwrite", WRITE, (BUFFER(const), off_t at), (fd, data, bytes, at))
TRANSFER(pwrite64, "pwrite", WRITE, (BUFFER(const), off_t at), (fd, data, bytes, at))

#define PARTS int fd, const struct iovec *parts, int count
#define VECTOR(name, label, action, ...) \
    WRAP(ssize_t, name, __VA_ARGS__, BY_FD(label, action), io_end_vector(&io, result, parts, count))

VECTOR(readv, "readv", READ, (PARTS), (fd, parts, count))
VECTOR(preadv, "preadv", READ, (PARTS, off_t at), (fd, parts, count, at))
VECTOR(preadv64, "preadv", READ, (PARTS, off_t at), (fd, parts, count, at))
VECTOR(preadv2, "preadv2", READ, (PARTS, off_t at, int flags), (fd, parts, count, at, flags))
VECTOR(preadv64v2, "preadv2", READ, (PARTS, off_t at, int flags), (fd, parts, count, at, flags))
VECTOR(writev, "writev", WRITE, (PARTS), (fd, parts, count))
VECTOR(pwritev, "pwritev", WRITE, (PARTS, off_t at), (fd, parts, count, at))
VECTOR(pwritev64, "pwritev", WRITE, (PARTS, off_t at), (fd, parts, count, at))
VECTOR(pwritev2, "pwritev2", WRITE, (PARTS, off_t at, int flags), (fd, parts, count, at, flags))
VECTOR(pwritev64v2, "pwritev2", WRITE, (PARTS, off_t at, int flags), (fd, parts, count, at, flags))

#define COPY(name, label, ...)                          \
    WRAP(ssize_t, name, __VA_ARGS__, struct io_call io; \
         io_begin_copy(&io, IO_TYPE(label, WRITE), from, to, CALLER), io_end_copy(&io, result))
#define RANGES int from, off_t *from_at, int to, off_t *to_at, size_t bytes, unsigned flags

COPY(sendfile, "sendfile", (int to, int from, off_t *at, size_t bytes), (to, from, at, bytes))
COPY(sendfile64, "sendfile", (int to, int from, off_t *at, size_t bytes), (to, from, at, bytes))
COPY(copy_file_range, "copy_file_range", (RANGES), (from, from_at, to, to_at, bytes, flags))
COPY(splice, "splice", (RANGES), (from, from_at, to, to_at, bytes, flags))

FD_CALL(fsync, "fsync", SYNC, (int fd), (fd))
FD_CALL(fdatasync, "fdatasync", SYNC, (int fd), (fd))
FD_CALL(syncfs, "syncfs", SYNC, (int fd), (fd))
FD_CALL(sync_file_range, "sync_file_range", SYNC, (int fd, off_t at, off_t bytes, unsigned flags),
        (fd, at, bytes, flags))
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
