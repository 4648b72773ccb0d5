/* A descriptor that a thread waits for in poll or select is in use. Call these once the call has
 * begun, and before the real one. They look at the descriptors only now and then. */
#pragma once

#include <poll.h>
#include <sys/select.h>

#include "preload/calls/call.h"

static inline void polled_start_thread(struct thread *thread)
{
    thread->polled.count = 0;
}

void polled_note_list(const struct call *call, const struct pollfd *fds, nfds_t count);
/* Either set may be NULL. */
void polled_note_sets(const struct call *call, const fd_set *in, const fd_set *out, int count);
