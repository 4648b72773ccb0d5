/* What each thread has been waiting for, in a recording.
 *
 * A thread's *path* is a list of entries, newest first, that goes back to the start of the run.
 * Entries never change, so threads share them: one that is woken takes over the list of the thread
 * that woke it. A path is sampled: it tells only what was going on at the end of each *step*. */
#pragma once

#include "preload/format/ref.h"

/* Only append. */
enum path_entry_kind {
    /* What one thread did, until the next entry. */
    ENTRY_COMPUTING,
    ENTRY_CALL,
    ENTRY_ASLEEP,      /* in a call */
    ENTRY_UNEXPLAINED, /* in a call that somebody ended, who left no stamp */
    ENTRY_WAKING,      /* it had been woken, but had not got as far as using that */

    /* The first of a program's. It computes, and goes on from the process that it replaced. */
    ENTRY_IMAGE,
    /* A wait for a lock. Back to `start` the path is the holder's, `other`; then it is its own. */
    ENTRY_BORROWED,

    /* It has collected a child, and `other` is the record of that exit. If the child was what it
     * waited for, then the path goes on with the child's. That is so: */
    ENTRY_AWAITED,     /* in any case; with no `other`, for its first child since `start` */
    ENTRY_REAPED,      /* if the child ended after `start` */
    ENTRY_REAPED_LATE, /* the same, if the delay is small beside the child's life */
    ENTRY_KINDS,
};

struct path_entry {
    uint64_t start;
    ref previous; /* always a lower one */
    ref process, other;
    int32_t tid;
    ref stack; /* of the call; for computing, any of the thread's */
    uint16_t call;
    uint8_t kind;
};

enum { PATH_STEPS_PER_AGE = 512, PATH_FIRST_STEP_NS = 1000000 };

/* The length of the step at this age of the run. It is a power of two, and a step ends at each
 * multiple of it. So a run has about as many steps again whenever its age doubles. */
static inline uint64_t path_step_ticks(uint64_t age_ticks, uint64_t first_step_ticks)
{
    uint64_t ticks = age_ticks / PATH_STEPS_PER_AGE;
    return 1ull << (63 -
                    __builtin_clzll((ticks > first_step_ticks ? ticks : first_step_ticks) | 1));
}

/* An event's `waker` is a tid above these bits. They are a small floating-point number: the ticks
 * from the waker's stamp to the event's end. */
enum { WAKER_MANTISSA_BITS = 4, WAKER_DELAY_BITS = 10 };

static inline uint32_t waker_make(int32_t tid, uint64_t delay_ticks)
{
    unsigned shift =
        63 - WAKER_MANTISSA_BITS - __builtin_clzll(delay_ticks | 1 << WAKER_MANTISSA_BITS);
    return (uint32_t)tid << WAKER_DELAY_BITS |
           (uint32_t)((shift << WAKER_MANTISSA_BITS) + (delay_ticks >> shift));
}

/* 0 for none. The upper half of a small negative number is none either. */
static inline int32_t waker_tid(uint32_t waker)
{
    return waker == UINT32_MAX ? 0 : (int32_t)(waker >> WAKER_DELAY_BITS);
}

static inline uint64_t waker_delay_ticks(uint32_t waker)
{
    uint64_t one = 1 << WAKER_MANTISSA_BITS, number = waker % (1 << WAKER_DELAY_BITS);
    return number < one ? number : (one + number % one) << (number / one - 1);
}
