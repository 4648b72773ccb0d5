/* Event loops: threads that keep coming back to one poll, select or epoll_wait. A turn is the time
 * from one's return to the next one's start. */
#pragma once

#include "preload/calls/call.h"

/* For a new thread, which has no loop yet. */
static inline void loop_start_thread(struct loop *loop)
{
    loop->row = loop->left = loop->running_read = 0;
}

/* For an entered thread, just after its poll has started and just after it has stopped. */
void loop_arrive(struct thread *thread, const struct call *call);
void loop_leave(struct thread *thread, const struct call *call);

void loop_mark(struct loop *loop, ref stack, uint32_t call);

/* The thread has spent this long in a call, or computing where a sample found it. */
static inline void loop_note_activity(struct loop *loop, ref stack, uint32_t call, uint64_t ns)
{
    if (loop->left && ((loop->unmarked_ns += ns) >= loop->mark_ns || loop->mark_count))
        loop_mark(loop, stack, call);
}
