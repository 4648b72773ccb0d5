#include "preload/base/vdso.h"

#include "preload/base/real.h"

#ifdef __aarch64__
#define CLOCK_FUNCTION "__kernel_clock_gettime"
#else
#define CLOCK_FUNCTION "__vdso_clock_gettime"
#endif

static int ask_kernel(clockid_t clock, struct timespec *time)
{
    return (int)SYS(clock_gettime, clock, time);
}

uint64_t vdso_clock_ns(clockid_t clock)
{
    static __typeof__(&ask_kernel) _Atomic known;
    __typeof__(&ask_kernel) read_clock = LOAD(&known);
    if (UNLIKELY(!read_clock)) {
        read_clock = real_find(CLOCK_FUNCTION, NULL, NULL);
        read_clock = read_clock ? read_clock : ask_kernel;
        STORE(&known, read_clock);
    }
    struct timespec time = {0};
    read_clock(clock, &time);
    return (uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_nsec;
}
