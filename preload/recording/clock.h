/* Time, in the recording's ticks: processor cycles, or else CLOCK_BOOTTIME nanoseconds. */
#pragma once

#include <time.h>

#include "preload/base/sys.h"
#include "preload/format/cycles.h"
#include "preload/format/layout.h"

extern bool ticks_are_cycles;

/* The kernel's own answer, even if a preloaded library fakes the time. */
uint64_t clock_ns(clockid_t clock);

static inline uint64_t clock_ticks(void)
{
    return LIKELY(ticks_are_cycles) ? cycles_now() : clock_ns(CLOCK_BOOTTIME);
}

struct clock_pair clock_read_pair(void);

/* Decides what a tick is, for a new recording. */
void clock_choose(void);
