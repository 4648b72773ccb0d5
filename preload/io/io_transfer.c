/* The end of a call that moves bytes or descriptors. */
#include <string.h>

#include "preload/io/io_count.h"

#ifndef SCM_PIDFD
#define SCM_PIDFD 4
#endif

static NOINLINE void show_with_data(struct io_call *io, const struct iovec *parts, size_t count)
{
    struct thread *thread = io->call.thread;
    size_t kept = 0, moved = event_bytes(&io->call.event);
    size_t wanted = moved < image.capture_bytes ? moved : image.capture_bytes;
    for (size_t i = 0; i < count && kept < wanted; i++) {
        size_t bytes = parts[i].iov_len < wanted - kept ? parts[i].iov_len : wanted - kept;
        /* Writing to /dev/null succeeds without the kernel ever reading the buffer. */
        uintptr_t start = (uintptr_t)parts[i].iov_base;
        if (bytes && !(unwind_page_readable(start) && unwind_page_readable(start + bytes - 1)))
            break;
        memcpy(thread->scratch.path + kept, parts[i].iov_base, bytes);
        kept += bytes;
    }
    ring_add_with_data(&thread->ring, &io->call.event, thread->scratch.path, kept);
}

static ALWAYS_INLINE struct seek *seek_of(struct thread *thread, int fd)
{
    return &thread->seeks[(unsigned)fd % (sizeof thread->seeks / sizeof *thread->seeks)];
}

void io_note_offset(const struct io_call *io, int64_t offset)
{
    struct thread *thread = io->call.thread;
    if (thread == current && offset >= 0)
        *seek_of(thread, io->call.event.fd) =
            (struct seek){offset, (uint32_t)io->call.event.fd + 1};
}

/* A buffer serves what lies a little ahead or behind, but not the same bytes again. */
static NOINLINE void note_distance(struct seek *seek, ref where, uint64_t bytes)
{
    enum { NEAR_BYTES = 4096 };
    seek->fd_plus_one = 0;
    if (!where || !bytes)
        return;
    struct call_row *row = recording_at(where);
    uint64_t start = seek->offset, before = LOAD(&row->end_offset);
    STORE(&row->end_offset, start + bytes);
    if (start + bytes == before || (start > before ? start - before : before - start) >= NEAR_BYTES)
        row_add(row->head.sharing != ROW_OF_THREAD, &row->scattered, 1);
}

static NOINLINE void note_sleep_in_transfer(const struct io_call *io, ref where)
{
    const struct call_row *row = where ? recording_at(where) : NULL;
    uint32_t outlet = row && row->file_kind == FILE_DEVICE ? row->name : io->use.channel;
    if (outlet && io->call.action == ACTION_WRITE)
        wake_note_blocked_write(io->call.thread, outlet, call_ticks(&io->call));
}

/* The kernel has read the parts if it has moved anything. */
static ALWAYS_INLINE size_t bytes_wanted(ssize_t moved, const struct iovec *parts, size_t count)
{
    size_t bytes = 0;
    for (size_t i = 0; moved > 0 && i < count; i++)
        bytes += parts[i].iov_len;
    return bytes;
}

static ALWAYS_INLINE void end_transfer(struct io_call *io, ssize_t moved, const struct iovec *parts,
                                       size_t part_count)
{
    struct thread *thread = io_stop(io, moved);
    if (UNLIKELY(!thread))
        return;
    io->call.event.bytes = moved > 0 ? moved : 0;
    ref row = io_count_own(io, io->call.event.bytes);
    struct seek *seek = seek_of(thread, io->call.event.fd);
    if (UNLIKELY(seek->fd_plus_one == (uint32_t)io->call.event.fd + 1))
        note_distance(seek, row, io->call.event.bytes);
    if (UNLIKELY(io->call.off_ns))
        note_sleep_in_transfer(io, row);
    if (io->use.channel && io->call.action == ACTION_READ)
        channel_end_read(&io->call, io->use, moved);
    else if (io->use.channel)
        channel_end_write(&io->call, io->use, moved, bytes_wanted(moved, parts, part_count));
    if (UNLIKELY(image.capture_bytes) && moved > 0 && call_is_long(&io->call))
        show_with_data(io, parts, part_count);
    else
        call_show(&io->call);
    thread_leave(thread);
}

void io_end_transfer(struct io_call *io, ssize_t moved, const void *data, size_t capacity)
{
    end_transfer(io, moved, &(struct iovec){(void *)data, capacity}, data != NULL);
}

void io_end_peek(struct io_call *io, ssize_t moved, const void *data, size_t capacity)
{
    struct thread *thread = io->call.thread;
    bool had_read = thread && thread->spinner.succeeded.by_action[ACTION_READ];
    io_end_transfer(io, moved, data, capacity);
    if (thread)
        thread->spinner.succeeded.by_action[ACTION_READ] = had_read;
}

void io_end_vector(struct io_call *io, ssize_t moved, const struct iovec *parts, size_t count)
{
    end_transfer(io, moved, parts, count);
}

/* It counts as a call that made the descriptor and took no time, so that a leak has a stack. */
static void receive_descriptor(struct io_call *io, int fd)
{
    ref path = 0, row = 0;
    descriptors_closing(fd); /* libc may have closed an earlier one of this number by itself */
    struct thread *thread = io->call.thread ? thread_enter() : NULL;
    if (thread && thread == io->call.thread) {
        io->call.event.start = io->call.event.end;
        path = descriptors_path(thread, fd);
        row = call_holder(&io->call, io_count(io, fd, path, ACTION_CREATE, 0));
    }
    descriptors_opened(fd, path, row);
    if (thread)
        thread_leave(thread);
}

/* Without CMSG_NXTHDR, which calls a function that only glibc has. */
void io_receive_descriptors(struct io_call *io, const struct msghdr *message)
{
    size_t end = message->msg_control ? message->msg_controllen : 0;
    for (size_t at = 0; descriptors_tracked() && at + sizeof(struct cmsghdr) <= end;) {
        const struct cmsghdr *part = (const void *)((const char *)message->msg_control + at);
        if (part->cmsg_len < sizeof *part || part->cmsg_len > end - at)
            return;
        const int *fds = (const void *)CMSG_DATA(part);
        if (part->cmsg_level == SOL_SOCKET &&
            (part->cmsg_type == SCM_RIGHTS || part->cmsg_type == SCM_PIDFD))
            for (size_t i = 0; CMSG_LEN((i + 1) * sizeof *fds) <= part->cmsg_len && fds[i] >= 0;
                 i++)
                receive_descriptor(io, fds[i]);
        at += CMSG_ALIGN(part->cmsg_len);
    }
}

void io_end_message(struct io_call *io, ssize_t moved, const struct msghdr *message)
{
    io_end_vector(io, moved, moved > 0 ? message->msg_iov : NULL,
                  moved > 0 ? message->msg_iovlen : 0);
}

void io_end_copy(struct io_call *io, ssize_t moved)
{
    struct thread *thread = io_stop(io, moved);
    if (!thread)
        return;
    uint64_t bytes = io->call.event.bytes = moved > 0 ? moved : 0;
    io_count(io, io->call.event.fd, io->call.event.path, ACTION_WRITE, bytes);
    if (io->use.channel)
        channel_end_write(&io->call, io->use, moved, 0);
    if (io->source_use.channel)
        channel_end_read(&io->call, io->source_use, moved);
    call_show(&io->call);
    io->call.event.start = io->call.event.end; /* the time counts once */
    io_count(io, io->source_fd, io->source, ACTION_READ, bytes);
    thread_leave(thread);
}
