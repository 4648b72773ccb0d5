/* File, pipe and socket calls. Each hook pairs one io_begin with one io_end; the ends read errno
 * when the result is negative, and leave it alone. */
#pragma once

#include <sys/socket.h>
#include <sys/uio.h>

#include "preload/calls/calls.h"
#include "preload/io/channels.h"

enum { NO_DESCRIPTOR = -1 };

struct io_call {
    struct call call;
    const char *unread_path; /* not known to be readable until the kernel has accepted it */
    int folder_fd;
    int source_fd; /* of a copy, with its path */
    ref source;
    struct channel_use use, source_use;
    uint64_t nested_ticks_before; /* of a lookup: the thread's count when it began */
};

#define IO_TYPE(label, action) CALL_TYPE(label, IO, action)
#define IO_TYPE_WITH(label, action, traits) CALL_TYPE_WITH(label, IO, action, traits)

void io_begin_fd(struct io_call *io, struct call_type *type, int fd,
                 const struct unwind_origin *origin);
void io_begin_path(struct io_call *io, struct call_type *type, int folder_fd, const char *path,
                   const struct unwind_origin *origin);
/* For what has no path: a pipe, say. */
void io_begin_named(struct io_call *io, struct call_type *type, const char *name,
                    const struct unwind_origin *origin);
void io_begin_close(struct io_call *io, struct call_type *type, int fd,
                    const struct unwind_origin *origin);
void io_begin_close_range(struct io_call *io, struct call_type *type, unsigned first, unsigned last,
                          int flags, const struct unwind_origin *origin);
/* It closes one way of a socket, and keeps the descriptor. */
void io_begin_shutdown(struct io_call *io, struct call_type *type, int fd,
                       const struct unwind_origin *origin);
void io_begin_copy(struct io_call *io, struct call_type *type, int from_fd, int to_fd,
                   const struct unwind_origin *origin);

/* Before the end of a seek, or of a transfer that was given its offset. A negative one is none. */
void io_note_offset(const struct io_call *io, int64_t offset);

void io_end(struct io_call *io, long result);
/* For calls that return an errno, or 0. */
void io_end_with_error(struct io_call *io, int error);
/* Ends a call that turned out to do no I/O, and records nothing. */
void io_discard(struct io_call *io);
/* `data` may be NULL. `capacity` bounds it, for calls that report more than they stored. */
void io_end_transfer(struct io_call *io, ssize_t moved, const void *data, size_t capacity);
/* The same for data that was left to be read again, which is no progress. */
void io_end_peek(struct io_call *io, ssize_t moved, const void *data, size_t capacity);
void io_end_vector(struct io_call *io, ssize_t moved, const struct iovec *parts, size_t count);
void io_end_message(struct io_call *io, ssize_t moved, const struct msghdr *message);
/* After the end of a call that received this message. */
void io_receive_descriptors(struct io_call *io, const struct msghdr *message);
void io_end_copy(struct io_call *io, ssize_t moved);
/* The new descriptors, or -1, get the call's path. */
void io_end_open(struct io_call *io, int fd);
void io_end_pair(struct io_call *io, int result, const int *fds);
/* For calls that choose the path themselves. */
void io_end_open_as(struct io_call *io, int fd, const char *path);

/* For calls that make a FIFO. */
void io_end_fifo(struct io_call *io, int result);

/* Names a socket after the address that it was connected or bound to. */
void io_end_address(struct io_call *io, int result, const struct sockaddr *address,
                    socklen_t bytes);
void io_end_listen(struct io_call *io, int result);

/* A lookup in one of libc's databases, such as "host". `key` may be NULL, and `error` is an errno
 * or 0. The calls that it makes are recorded too, so its total leaves their time out. */
void io_begin_lookup(struct io_call *io, struct call_type *type, const char *database,
                     const char *key, const struct unwind_origin *origin);
void io_end_lookup(struct io_call *io, int error);

/* Whether a path that the program passed can be read without a fault. */
bool io_path_readable(const char *path);
