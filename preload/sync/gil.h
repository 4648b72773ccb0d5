/* Python's interpreter lock, recorded as the lock that it is.
 *
 * It is a flag with a mutex and a condition variable. A thread waits for it in a series of timed
 * waits, which count as one. Its holder signals the condition when it lets go, and takes its own
 * stack then if anybody is waiting. */
#pragma once

#include <pthread.h>

#include "preload/calls/calls.h"
#include "preload/python/interpreter.h"

/* Whether it is one of the GIL's two conditions. The interpreter's state has no others. */
static ALWAYS_INLINE bool gil_owns(const pthread_cond_t *condition)
{
    return memory_holds(python.runtime, (uintptr_t)condition);
}

/* Around a timed wait on such a condition. The first returns NULL if it is not recorded. */
struct call *gil_wait_begin(const pthread_cond_t *condition, const pthread_mutex_t *mutex,
                            const struct unwind_origin *origin);
void gil_wait_end(struct call *wait);

/* Before such a condition is signalled. */
void gil_signalling(const pthread_cond_t *condition, const struct unwind_origin *origin);
