/* What the end of every call on a file does: it stops the clock, and adds the call to its row. */
#pragma once

#include "preload/calls/spins.h"
#include "preload/io/descriptors.h"
#include "preload/io/io.h"

/* The slow parts of io_count. */
void io_learn_kind(const struct io_call *io, struct call_row *row, int open_fd);
void io_note_failure(const struct io_call *io, int fd, ref path);

static ALWAYS_INLINE struct thread *io_stop_with_error(struct io_call *io, int error)
{
    struct thread *thread = call_stop(&io->call, error);
    if (thread && UNLIKELY(io->unread_path) && (!error || error == ENOENT))
        io->call.event.path = descriptors_resolve(thread, io->folder_fd, io->unread_path);
    return thread;
}

static ALWAYS_INLINE struct thread *io_stop(struct io_call *io, long result)
{
    return io_stop_with_error(io, UNLIKELY(result < 0) ? errno : 0);
}

/* `fd` is the descriptor that has this path, or negative. */
static ALWAYS_INLINE ref io_count(const struct io_call *io, int fd, ref path, uint8_t action,
                                  uint64_t bytes)
{
    if (LIKELY(bytes) || (!io->call.event.error && action != ACTION_READ))
        spins_note_success(&io->call, action);
    else
        io_note_failure(io, fd, path);
    ref where = call_count(
        &io->call, (struct call_key){.object = path, .object_kind = OBJECT_NAME, .action = action},
        bytes);
    struct call_row *row = LIKELY(where) ? recording_at(where) : NULL;
    if (row && UNLIKELY(row->file_kind <= FILE_PRESUMED)) {
        bool is_open = fd >= 0 && action != ACTION_CLOSE;
        if (is_open || row->count == 1)
            io_learn_kind(io, row, is_open ? fd : NO_DESCRIPTOR);
    }
    return where;
}

static ALWAYS_INLINE ref io_count_own(const struct io_call *io, uint64_t bytes)
{
    return io_count(io, io->call.event.fd, io->call.event.path, io->call.action, bytes);
}
