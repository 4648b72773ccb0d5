/* Work that takes the same processor time on any machine. */
#pragma once

#include <time.h>

#include "tests/cases/case.h"

static inline double thread_ms(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6;
}

/* Computes, in its caller's own frame, until the thread has used this much more processor time. */
#define COMPUTE(ms)                                             \
    for (double end_ = thread_ms() + (ms); thread_ms() < end_;) \
        for (volatile int spin_ = 0; spin_ < 200000; spin_++)
