#include "preload/recording/clock.h"

#include <string.h>

#include "preload/base/real.h"

enum { PAIR_ATTEMPTS = 3 };

bool ticks_are_cycles;

static int ask_kernel(clockid_t clock, struct timespec *time)
{
    return (int)SYS(clock_gettime, clock, time);
}

uint64_t clock_ns(clockid_t clock)
{
    static __typeof__(&ask_kernel) _Atomic known;
    __typeof__(&ask_kernel) read_clock = LOAD(&known);
    if (UNLIKELY(!read_clock)) {
#ifdef __aarch64__
        read_clock = real_find("__kernel_clock_gettime", NULL, NULL);
#else
        read_clock = real_find("__vdso_clock_gettime", NULL, NULL);
#endif
        read_clock = read_clock ? read_clock : ask_kernel;
        STORE(&known, read_clock);
    }
    struct timespec time = {0};
    read_clock(clock, &time);
    return (uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_nsec;
}

struct clock_pair clock_read_pair(void)
{
    struct clock_pair best = {0};
    uint64_t least_ticks = UINT64_MAX;
    for (int attempt = 0; attempt < PAIR_ATTEMPTS; attempt++) {
        uint64_t before = clock_ticks(), ns = clock_ns(CLOCK_BOOTTIME);
        uint64_t spent = clock_ticks() - before;
        if (spent < least_ticks) {
            least_ticks = spent;
            best = (struct clock_pair){ticks_are_cycles ? before + spent / 2 : ns, ns};
        }
    }
    return best;
}

void clock_choose(void)
{
    char source[32];
    sys_read_file(CLOCK_SOURCE_FILE, source, sizeof source);
    ticks_are_cycles = strcmp(source, CYCLES_CLOCK_SOURCE) == 0;
}
