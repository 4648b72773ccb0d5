/* Event loops: threads that keep coming back to one poll, select or epoll_wait. A turn is the time
 * from one's return to the next one's start. */
#pragma once

#include "preload/format/records.h"

struct thread;
struct call;

struct loop {
    ref stack, row;
    uint32_t scope;
    uint64_t left; /* when the turn began, or 0 if the thread is in the poll or has no loop */
    /* The thread's counters then; the first as of `running_read`, a little earlier. */
    uint64_t running_ns, running_read, off_ns, runnable_ns;
    uint64_t mark_ns, unmarked_ns;
    uint32_t mark_count;
    ref stray; /* for the next mark */
    struct stall_mark marks[STALL_MARKS];
};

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
