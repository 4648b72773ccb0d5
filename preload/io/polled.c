#include "preload/io/polled.h"

#include <limits.h>

#include "preload/io/descriptors.h"
#include "unwind/unwind.h"

enum { MAX_POLLED = DESCRIPTOR_PAGES * DESCRIPTOR_PAGE_ENTRIES };

/* Once in SLOW_NS. A longer list than the last is looked at even sooner: it has a newcomer, and the
 * thread may never poll again. */
static bool is_due(const struct call *call, uint64_t count)
{
    struct thread *thread = call->thread;
    if (!thread || count > MAX_POLLED)
        return false;
    if (count <= thread->polled.count &&
        call->event.start - thread->polled.time < recording.slow_ticks)
        return false;
    thread->polled = (struct polled){call->event.start, count};
    return true;
}

/* The kernel would answer a bad address with EFAULT. */
static bool is_readable(const void *data, size_t bytes)
{
    for (uintptr_t at = (uintptr_t)data; data && at < (uintptr_t)data + bytes;
         at = (at | (SMALLEST_PAGE_BYTES - 1)) + 1)
        if (!unwind_page_readable(at))
            return false;
    return data && (uintptr_t)data + bytes >= bytes;
}

void polled_note_list(const struct call *call, const struct pollfd *fds, nfds_t count)
{
    if (LIKELY(!is_due(call, count)) || !is_readable(fds, count * sizeof *fds))
        return;
    for (nfds_t i = 0; i < count; i++)
        descriptors_note_poll(fds[i].fd, call->event.start);
}

/* Without FD_ISSET, which may refuse a set that is larger than an fd_set. */
static void note_set(const uint8_t *bits, int count, uint64_t time)
{
    if (!is_readable(bits, ((size_t)count + CHAR_BIT - 1) / CHAR_BIT))
        return;
    for (int fd = 0; fd < count; fd++)
        if (bits[fd / CHAR_BIT] >> fd % CHAR_BIT & 1)
            descriptors_note_poll(fd, time);
}

void polled_note_sets(const struct call *call, const fd_set *in, const fd_set *out, int count)
{
    if (LIKELY(!is_due(call, (unsigned)count)))
        return;
    note_set((const uint8_t *)in, count, call->event.start);
    note_set((const uint8_t *)out, count, call->event.start);
}
