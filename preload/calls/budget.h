/* Tells a thread's running, waiting for a core and sleeping apart, without a signal.
 *
 * The kernel counts the first two. Which calls slept is known from its count of the thread's
 * sleeps, which the thread reads after any call that is long enough to pay for that. */
#pragma once

#include "preload/format/records.h"

struct thread;
struct call;

struct budget {
    struct thread_time *time; /* NULL if there was no room, and in a state for handlers */
    uint64_t created;         /* by its creator, or 0 */
    /* At the latest reading. */
    uint64_t wall_ns, running_ns;
    long sleeps, preemptions;
    int64_t outer_off_ns; /* read already, but due to a call that has yet to end */
};

/* On the thread itself. */
void budget_start(struct thread *thread);
void budget_end(struct thread *thread);

/* For a call that took BRIEF_CALL_NS or more. Sets its `off_ns` or `preempted_ns`. */
void budget_note_call(struct thread *thread, struct call *call);

/* Before an exit or an exec: reads the counters of all the process's threads. */
void budget_note_end(void);

/* All the time for which the thread's calls are known to have kept it off the core. */
uint64_t budget_off_ns(const struct budget *budget);

/* The kernel's three clocks of a thread. Only the last is exact: the others count timer ticks. */
enum cpu_clock { CLOCK_TICKS, CLOCK_USER_TICKS, CLOCK_RUNNING };

/* Its id; a tid of 0 means the caller. */
static inline int cpu_clock_id(int32_t tid, enum cpu_clock clock)
{
    enum { PER_THREAD = 4 };
    return (int)(~(uint32_t)tid << 3 | PER_THREAD | clock);
}

/* Returns 0 if it cannot be read. */
uint64_t cpu_clock_ns(int32_t tid, enum cpu_clock clock);
