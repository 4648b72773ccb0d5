/* The start of a call on a file: it finds the file's name, and starts the clock. */
#include <string.h>

#include "preload/format/text.h"
#include "preload/io/descriptors.h"
#include "preload/io/io.h"
#include "preload/stacks/modules.h"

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
