/* The kernel's clocks, as plain numbers. */
#pragma once

#include <stdint.h>
#include <time.h>

/* Returns 0 for a clock that cannot be read. */
static inline uint64_t clock_ns(clockid_t clock)
{
    struct timespec now = {0};
    clock_gettime(clock, &now);
    return now.tv_sec * 1000000000ull + now.tv_nsec;
}
