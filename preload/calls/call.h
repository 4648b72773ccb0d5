/* One real call, while it is being timed. */
#pragma once

#include "preload/path/wakes.h"

struct call {
    struct thread *thread; /* NULL if the call is not recorded */
    struct event event;
    uintptr_t frame, lock_address;
    uint64_t off_ns;       /* once it has stopped: for how long it is known to have slept */
    uint64_t preempted_ns; /* else the thread's time off the core, in this call or before it */
    uint32_t level;
    uint8_t category, action;
    bool
        has_waker; /* set before it stops: if it slept, then another thread or process ended that */
};

static ALWAYS_INLINE uint64_t call_ticks(const struct call *call)
{
    return call->event.end > call->event.start ? call->event.end - call->event.start : 0;
}

static ALWAYS_INLINE enum sleep call_sleep(const struct call *call)
{
    if (call->off_ns)
        return SLEPT;
    return call_ticks(call) >= image.brief_ticks && !call->preempted_ns ? SLEPT_PERHAPS : SLEPT_NOT;
}
