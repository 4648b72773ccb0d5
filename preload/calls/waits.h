/* Sleeps, polls, and waits on condition variables, semaphores, threads and children. */
#pragma once

#include "preload/calls/calls.h"

#define WAIT_TYPE(label) CALL_TYPE(label, WAIT, OTHER)

/* `object` may be NULL. */
void wait_begin(struct call *call, struct call_type *type, const volatile void *object,
                const struct unwind_origin *origin);
/* It may wait for any child if `pid` is not positive. */
void wait_begin_child(struct call *call, struct call_type *type, pid_t pid,
                      const struct unwind_origin *origin);
void wait_begin_join(struct call *call, struct call_type *type, pthread_t target,
                     const struct unwind_origin *origin);

enum { WAIT_FOUND_NOTHING = -1 }; /* it was told not to wait, and reports no error */

/* `error` is that, an errno, or 0. */
void wait_end(struct call *call, int error);

/* The same for a wait that somebody else ends, who leaves a stamp under `key` unless that is 0. */
void wait_end_woken(struct call *call, int error, stamp_key key);
void wait_end_join(struct call *call, int error);
void wait_end_signal(struct call *call, int error);
/* `child` is NULL if none has ended. */
void wait_end_child(struct call *call, int error, const struct reaped_child *child);

/* For the calls that an event loop is built on. */
void wait_begin_poll(struct call *call, struct call_type *type, const struct unwind_origin *origin);
void wait_end_poll(struct call *call, int result);
