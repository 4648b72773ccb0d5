/* Condition variables, semaphores, barriers and futexes: one thread wakes another at an object in
 * memory, which processes may share. */
#pragma once

#include "preload/calls/waits.h"
#include "preload/sync/shared_memory.h"

static inline stamp_key signalling_key(const volatile void *object)
{
    return wake_key_of_object(shared_memory_key(object));
}

/* False if it surely has no waiter, which is the usual case. */
static ALWAYS_INLINE bool signalling_may_be_heard(const volatile void *object)
{
    return LOAD(wake_waiters_at(object)) | LOAD(&shared_memory_ranges);
}

/* Call it before the real call. */
static inline void signalling_announce(const volatile void *object)
{
    if (LOAD(wake_waiters_at(object)) || shared_memory_key(object) & SHARED_LOCK)
        wake_announce(signalling_key(object));
}

static ALWAYS_INLINE void signalling_wait_begin(struct call *call, struct call_type *type,
                                                const volatile void *object,
                                                const struct unwind_origin *origin)
{
    wait_begin(call, type, object, origin);
    if (call->thread)
        ++*wake_waiters_at(object);
}

/* `error` is an errno, or 0. */
static ALWAYS_INLINE void signalling_wait_end(struct call *call, const volatile void *object,
                                              int error)
{
    if (!call->thread)
        return;
    --*wake_waiters_at(object);
    wait_end_woken(call, error, signalling_key(object));
}
