/* The kernel's clocks, even if a preloaded library fakes the time. */
#pragma once

#include <stdint.h>
#include <time.h>

/* Returns 0 if the clock cannot be read. For a clock that is not coarse the kernel's code may make
 * a system call, unchecked: ask seccomp_refuses_clock first. */
uint64_t vdso_clock_ns(clockid_t clock);
