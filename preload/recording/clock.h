/* Time, in the recording's ticks: processor cycles, or else CLOCK_BOOTTIME nanoseconds. */
#pragma once

#include <time.h>

#include "preload/base/sys.h"
#include "preload/format/cycles.h"
#include "preload/format/layout.h"

extern bool ticks_are_cycles HIDDEN;
extern double clock_tick_ns; /* as well as it was known when this program started */

static inline uint64_t ticks_to_ns(uint64_t ticks)
{
    return (uint64_t)(int64_t)((double)(int64_t)ticks * clock_tick_ns);
}

/* Under a seccomp filter that forbids reading the clock, this is an estimate. */
uint64_t clock_boottime_ns(void);

static inline uint64_t clock_ticks(void)
{
    return LIKELY(ticks_are_cycles) ? cycles_now() : clock_boottime_ns();
}

struct clock_pair clock_read_pair(void);

/* Decides what a tick is, for a new recording. */
void clock_choose(void);
