#include "preload/calls/jumps.h"

#include "preload/base/latch.h"
#include "preload/recording/clock.h"
#include "preload/thread/vfork_child.h"

void jumps_abandon_calls(struct thread *thread, uint32_t level)
{
    while (thread->pending_count > level) {
        struct event event = thread->slot->pending[--thread->pending_count].event;
        STORE(&thread->slot->pending_count, thread->pending_count);
        event.end = clock_ticks();
        event.error = ERROR_ABANDONED;
        ring_add(&thread->ring, &event);
    }
}

void jumps_note(void)
{
    if (latch_user.held)
        latch_drop(latch_user.held);
    vfork_child_check();
    struct thread *thread = current;
    if (thread->state != THREAD_IDLE && thread->state != THREAD_BUSY)
        return;
    for (; thread; thread = thread->for_handlers) {
        thread->state = THREAD_BUSY;
        SIGNAL_FENCE();
        jumps_abandon_calls(thread, 0);
        if (thread->zone_depth) {
            thread->depth_at_jump = thread->zone_depth;
            thread->jump_time = clock_ticks();
        }
        thread_leave(thread);
    }
}
