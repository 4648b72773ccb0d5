#include "preload/io/io_count.h"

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
void io_learn_kind(const struct io_call *io, struct call_row *row, int open_fd)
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
void io_note_failure(const struct io_call *io, int fd, ref path)
{
    int error = io->call.event.error;
    if (!error || error == ECONNRESET || error == EPIPE || error == ETIMEDOUT)
        descriptors_note_watch(fd, false);
    spins_note_failure(&io->call, path ? path : (uint32_t)fd);
}
