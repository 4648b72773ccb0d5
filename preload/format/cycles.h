/* The processor's counter, which is a recording's clock wherever the kernel itself trusts it. */
#pragma once

#include <stdint.h>

#define CLOCK_SOURCE_FILE "/sys/devices/system/clocksource/clocksource0/current_clocksource"

#if defined(__x86_64__)
#define CYCLES_CLOCK_SOURCE "tsc\n"
static inline uint64_t cycles_now(void)
{
    return __builtin_ia32_rdtsc();
}
#elif defined(__aarch64__)
#define CYCLES_CLOCK_SOURCE "arch_sys_counter\n"
static inline uint64_t cycles_now(void)
{
    uint64_t cycles;
    __asm__ volatile("mrs %0, cntvct_el0" : "=r"(cycles));
    return cycles;
}
#else
#define CYCLES_CLOCK_SOURCE "none"
static inline uint64_t cycles_now(void)
{
    return 0;
}
#endif
