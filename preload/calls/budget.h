/* Tells a thread's running, waiting for a core and sleeping apart, without a signal.
 *
 * The kernel counts the first two. Which calls slept is known from its count of the thread's
 * sleeps, which the thread reads after any call that is long enough to pay for that. */
#pragma once

#include "preload/calls/call.h"

/* On the thread itself. */
void budget_start(struct thread *thread);
void budget_end(struct thread *thread);

/* For a call that took BRIEF_CALL_NS or more. Sets its `off_ns` or `preempted_ns`. */
void budget_note_call(struct thread *thread, struct call *call);

/* Before an exit or an exec: reads the counters of all the process's threads. */
void budget_note_end(void);
