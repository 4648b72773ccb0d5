/* The kernel's clocks of a thread's processor time. */
#pragma once

#include "preload/base/sys.h"

/* The kernel's three clocks of a thread. Only the last is exact: the others count timer ticks. */
enum cpu_clock { CLOCK_TICKS, CLOCK_USER_TICKS, CLOCK_RUNNING };

/* Its id; a tid of 0 means the caller. */
static inline int cpu_clock_id(int32_t tid, enum cpu_clock clock)
{
    enum { PER_THREAD = 4 };
    return (int)(~(uint32_t)tid << 3 | PER_THREAD | clock);
}

/* Returns 0 if it cannot be read. */
static inline uint64_t cpu_clock_ns(int32_t tid, enum cpu_clock clock)
{
    struct timespec now = {0};
    SYS(clock_gettime, cpu_clock_id(tid, clock), &now);
    return now.tv_sec * 1000000000ull + now.tv_nsec;
}
