/* The end of a call on a file that moves no bytes. */
#include <fcntl.h>

#include "preload/io/io_count.h"
#include "preload/io/socket_names.h"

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
    if (io_stop_with_error(io, error)) {
        io_count_own(io, 0);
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
    io_count_own(io, 0);
    thread_leave(thread);
}

void io_discard(struct io_call *io)
{
    if (io_stop(io, 0))
        thread_leave(io->call.thread);
}

static void end_open(struct io_call *io, int fd, int second_fd, const char *chosen_path)
{
    struct thread *thread = io_stop(io, fd);
    ref path = 0, row = 0;
    if (thread) {
        if (chosen_path && fd >= 0)
            io->call.event.path = descriptors_resolve(thread, AT_FDCWD, chosen_path);
        path = io->call.event.path;
        row = io_count(io, fd, path, io->call.action, 0);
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
    struct thread *thread = io_stop(io, result);
    if (!thread)
        return;
    int error = io->call.event.error;
    if (!error || error == EINPROGRESS || error == ECONNREFUSED || error == ETIMEDOUT)
        rename_socket(io, socket_name_with_address(thread, io->call.event.path, address, bytes));
    io_count_own(io, 0);
    finish(io);
}

void io_end_listen(struct io_call *io, int result)
{
    struct thread *thread = io_stop(io, result);
    if (!thread)
        return;
    if (result == 0)
        rename_socket(io,
                      socket_name_with_own_address(thread, io->call.event.path, io->call.event.fd));
    io_count_own(io, 0);
    finish(io);
}
