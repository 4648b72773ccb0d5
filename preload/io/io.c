#include "preload/io/io.h"

#include <fcntl.h>
#include <string.h>

#include "preload/calls/spins.h"
#include "preload/format/text.h"
#include "preload/io/descriptors.h"
#include "preload/io/socket_names.h"
#include "preload/stacks/modules.h"

#ifndef SCM_PIDFD
#define SCM_PIDFD 4
#endif

enum { NO_DESCRIPTOR = -1 };

static ALWAYS_INLINE struct thread *enter(struct io_call *io, struct call_type *type, int fd,
                                          const struct unwind_origin *origin)
{
    struct thread *thread = call_enter(&io->call, type, EVENT_FILE, origin);
    io->unread_path = NULL;
    io->use.channel = 0;
    io->call.event.fd = fd;
    return thread;
}

static ALWAYS_INLINE bool wakes_or_waits(const struct call_type *type)
{
    return type->action == ACTION_READ || type->action == ACTION_WRITE ||
           type->action == ACTION_CLOSE || type->traits & TRAIT_ACCEPTS;
}

void io_begin_fd(struct io_call *io, struct call_type *type, int fd,
                 const struct unwind_origin *origin)
{
    struct thread *thread = enter(io, type, fd, origin);
    if (LIKELY(thread)) {
        struct known_file file = type->category == CATEGORY_IO ? descriptors_find(thread, fd)
                                                               : descriptors_look_up(thread, fd);
        io->call.event.path = file.path;
        call_start(&io->call);
        descriptors_note_use(file, io->call.event.start);
        if (UNLIKELY(channel_may_be(file)) && wakes_or_waits(type)) {
            io->use = channel_begin(&io->call, file, fd, type->action);
            io->call.has_waker = io->use.channel;
        }
    }
}

static struct channel_use begin_on_channel(struct io_call *io, int fd, ref path, enum action action)
{
    struct known_file file = {path, descriptors_entry(fd)};
    struct channel_use use =
        channel_may_be(file) ? channel_begin(&io->call, file, fd, action) : (struct channel_use){0};
    io->call.has_waker |= use.channel != 0;
    return use;
}

void io_begin_shutdown(struct io_call *io, struct call_type *type, int fd,
                       const struct unwind_origin *origin)
{
    io_begin_fd(io, type, fd, origin);
    if (io->call.thread)
        begin_on_channel(io, fd, io->call.event.path, ACTION_CLOSE);
}

bool io_path_readable(const char *path)
{
    for (size_t length = 0; path && length < RECORDING_PATH_BYTES;) {
        const char *start = path + length;
        size_t in_page = SMALLEST_PAGE_BYTES - (uintptr_t)start % SMALLEST_PAGE_BYTES;
        if (!unwind_page_readable((uintptr_t)start))
            return false;
        if (memchr(start, '\0', in_page))
            return true;
        length += in_page;
    }
    return false;
}

void io_begin_path(struct io_call *io, struct call_type *type, int folder_fd, const char *path,
                   const struct unwind_origin *origin)
{
    struct thread *thread = enter(io, type, NO_DESCRIPTOR, origin);
    if (UNLIKELY(type->traits & TRAIT_REMOVES) && tracer.process)
        modules_before_removal(io_path_readable(path) ? path : NULL, thread);
    if (!thread)
        return;
    io->folder_fd = folder_fd;
    if (io_path_readable(path))
        io->call.event.path = descriptors_resolve(thread, folder_fd, path);
    else if (!path)
        io->call.event.path = descriptors_path(thread, folder_fd);
    else
        io->unread_path = path;
    call_start(&io->call);
}

void io_begin_named(struct io_call *io, struct call_type *type, const char *name,
                    const struct unwind_origin *origin)
{
    if (enter(io, type, NO_DESCRIPTOR, origin)) {
        io->call.event.path = name ? name_intern_string(name) : 0;
        call_start(&io->call);
    }
}

void io_begin_lookup(struct io_call *io, struct call_type *type, const char *database,
                     const char *key, const struct unwind_origin *origin)
{
    struct thread *thread = enter(io, type, NO_DESCRIPTOR, origin);
    if (!thread)
        return;
    struct text text = text_in(thread->scratch.path, sizeof thread->scratch.path);
    TEXT_ADD(&text, database, " lookup");
    if (io_path_readable(key))
        TEXT_ADD(&text, " ", key);
    io->call.event.path = name_intern(text.data, text.length);
    io->nested_ticks_before = thread->nested_ticks;
    call_start(&io->call);
}

void io_begin_close(struct io_call *io, struct call_type *type, int fd,
                    const struct unwind_origin *origin)
{
    io_begin_fd(io, type, fd, origin);
    descriptors_closing(fd);
}

void io_begin_close_range(struct io_call *io, struct call_type *type, unsigned first, unsigned last,
                          int flags, const struct unwind_origin *origin)
{
    enum { UNSHARE_FIRST = 2 }; /* the only flag with which the call still closes */
    io_begin_named(io, type, NULL, origin);
    if (!(flags & ~UNSHARE_FIRST))
        descriptors_closing_range(first, last);
}

void io_begin_copy(struct io_call *io, struct call_type *type, int from_fd, int to_fd,
                   const struct unwind_origin *origin)
{
    struct thread *thread = enter(io, type, to_fd, origin);
    if (thread) {
        io->source_fd = from_fd;
        io->source = descriptors_path(thread, from_fd);
        io->call.event.path = descriptors_path(thread, to_fd);
        call_start(&io->call);
        io->source_use = begin_on_channel(io, from_fd, io->source, ACTION_READ);
        io->use = begin_on_channel(io, to_fd, io->call.event.path, ACTION_WRITE);
    }
}

static ALWAYS_INLINE struct thread *stop_with_error(struct io_call *io, int error)
{
    struct thread *thread = call_stop(&io->call, error);
    if (thread && UNLIKELY(io->unread_path) && (!error || error == ENOENT))
        io->call.event.path = descriptors_resolve(thread, io->folder_fd, io->unread_path);
    return thread;
}

static ALWAYS_INLINE struct thread *stop(struct io_call *io, long result)
{
    return stop_with_error(io, UNLIKELY(result < 0) ? errno : 0);
}

static bool is_path(ref name)
{
    size_t length;
    const char *text = name_text(name, &length);
    return text && *text == '/';
}

/* Most files are opened, read once or twice and closed, and a further system call for each would
 * show. So the kernel is asked about a path only when its kind can matter: once the row is busy, or
 * a call has slept. Other descriptors share a few rows, and are asked about at the first transfer.
 */
static NOINLINE void learn_kind(const struct io_call *io, struct call_row *row, int open_fd)
{
    enum { BUSY_CALLS = 8 };
    if (!row->file_kind && is_path(row->name))
        row->file_kind = FILE_PRESUMED;
    bool transfers = row->action == ACTION_READ || row->action == ACTION_WRITE;
    bool matters = row->count >= BUSY_CALLS || io->call.off_ns || (transfers && !row->file_kind);
    if (!matters || open_fd < 0 || io->call.event.error == EBADF)
        return;
    enum file_kind kind = descriptors_kind(open_fd);
    if (kind == FILE_PIPE && row->file_kind) { /* it has a path */
        channel_keys_note_fifo(row->name);
        descriptors_rename(open_fd, row->name);
    }
    /* A sandbox that refuses the question would refuse it again. */
    row->file_kind = kind ? kind : row->file_kind ? FILE_STORED : FILE_UNTOLD;
}

/* Also for a read that found the end. */
static NOINLINE void note_failure(const struct io_call *io, int fd, ref path)
{
    int error = io->call.event.error;
    if (!error || error == ECONNRESET || error == EPIPE || error == ETIMEDOUT)
        descriptors_note_watch(fd, false);
    spins_note_failure(&io->call, path ? path : (uint32_t)fd);
}

/* `fd` is the descriptor that has this path, or negative. */
static ALWAYS_INLINE ref count(const struct io_call *io, int fd, ref path, uint8_t action,
                               uint64_t bytes)
{
    if (LIKELY(bytes) || (!io->call.event.error && action != ACTION_READ))
        spins_note_success(&io->call, action);
    else
        note_failure(io, fd, path);
    ref where = call_count(
        &io->call, (struct call_key){.object = path, .object_kind = OBJECT_NAME, .action = action},
        bytes);
    struct call_row *row = LIKELY(where) ? recording_at(where) : NULL;
    if (row && UNLIKELY(row->file_kind <= FILE_PRESUMED)) {
        bool is_open = fd >= 0 && action != ACTION_CLOSE;
        if (is_open || row->count == 1)
            learn_kind(io, row, is_open ? fd : NO_DESCRIPTOR);
    }
    return where;
}

static ALWAYS_INLINE ref count_own(const struct io_call *io, uint64_t bytes)
{
    return count(io, io->call.event.fd, io->call.event.path, io->call.action, bytes);
}

static void finish(struct io_call *io)
{
    io->call.event.open_files = LOAD(&tracer.process->open_files);
    if (io->use.channel && io->call.action == ACTION_CREATE)
        channel_end_accept(&io->call, io->use);
    call_show(&io->call);
    thread_leave(io->call.thread);
}

void io_end_with_error(struct io_call *io, int error)
{
    if (stop_with_error(io, error)) {
        count_own(io, 0);
        finish(io);
    }
}

void io_end(struct io_call *io, long result)
{
    io_end_with_error(io, UNLIKELY(result < 0) ? errno : 0);
}

void io_end_lookup(struct io_call *io, int error)
{
    struct thread *thread = io->call.thread;
    if (!thread)
        return;
    uint64_t nested_ticks = thread->nested_ticks - io->nested_ticks_before;
    thread->nested_ticks = io->nested_ticks_before; /* an outer lookup leaves out this one, whole */
    if (!call_stop(&io->call, error))
        return;
    call_show(&io->call);
    io->call.event.start += nested_ticks;
    count_own(io, 0);
    thread_leave(thread);
}

void io_discard(struct io_call *io)
{
    if (stop(io, 0))
        thread_leave(io->call.thread);
}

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
    struct thread *thread = stop(io, moved);
    if (UNLIKELY(!thread))
        return;
    io->call.event.bytes = moved > 0 ? moved : 0;
    ref row = count_own(io, io->call.event.bytes);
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
        row = call_holder(&io->call, count(io, fd, path, ACTION_CREATE, 0));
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
    struct thread *thread = stop(io, moved);
    if (!thread)
        return;
    uint64_t bytes = io->call.event.bytes = moved > 0 ? moved : 0;
    count(io, io->call.event.fd, io->call.event.path, ACTION_WRITE, bytes);
    if (io->use.channel)
        channel_end_write(&io->call, io->use, moved, 0);
    if (io->source_use.channel)
        channel_end_read(&io->call, io->source_use, moved);
    call_show(&io->call);
    io->call.event.start = io->call.event.end; /* the time counts once */
    count(io, io->source_fd, io->source, ACTION_READ, bytes);
    thread_leave(thread);
}

static void end_open(struct io_call *io, int fd, int second_fd, const char *chosen_path)
{
    struct thread *thread = stop(io, fd);
    ref path = 0, row = 0;
    if (thread) {
        if (chosen_path && fd >= 0)
            io->call.event.path = descriptors_resolve(thread, AT_FDCWD, chosen_path);
        path = io->call.event.path;
        row = count(io, fd, path, io->call.action, 0);
        row = fd >= 0 ? call_holder(&io->call, row) : 0;
    }
    descriptors_opened(fd, path, row);
    descriptors_opened(second_fd, path, row);
    if (thread) {
        io->call.event.fd = fd;
        finish(io);
    }
}

void io_end_open(struct io_call *io, int fd)
{
    end_open(io, fd, NO_DESCRIPTOR, NULL);
}

void io_end_open_as(struct io_call *io, int fd, const char *path)
{
    end_open(io, fd, NO_DESCRIPTOR, path);
}

void io_end_pair(struct io_call *io, int result, const int *fds)
{
    end_open(io, result ? NO_DESCRIPTOR : fds[0], result ? NO_DESCRIPTOR : fds[1], NULL);
}

void io_end_fifo(struct io_call *io, int result)
{
    if (io->call.thread && result == 0)
        channel_keys_note_fifo(io->call.event.path);
    io_end(io, result);
}

static void rename_socket(struct io_call *io, ref name)
{
    if (name) {
        io->call.event.path = name;
        descriptors_rename(io->call.event.fd, name);
    }
}

void io_end_address(struct io_call *io, int result, const struct sockaddr *address, socklen_t bytes)
{
    struct thread *thread = stop(io, result);
    if (!thread)
        return;
    int error = io->call.event.error;
    if (!error || error == EINPROGRESS || error == ECONNREFUSED || error == ETIMEDOUT)
        rename_socket(io, socket_name_with_address(thread, io->call.event.path, address, bytes));
    count_own(io, 0);
    finish(io);
}

void io_end_listen(struct io_call *io, int result)
{
    struct thread *thread = stop(io, result);
    if (!thread)
        return;
    if (result == 0)
        rename_socket(io,
                      socket_name_with_own_address(thread, io->call.event.path, io->call.event.fd));
    count_own(io, 0);
    finish(io);
}
