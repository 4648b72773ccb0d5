#include "preload/recording/clock.h"

#include <string.h>

#include "preload/base/vdso.h"
#include "preload/recording/recording.h"

enum { PAIR_ATTEMPTS = 3 };

bool ticks_are_cycles;
double clock_tick_ns;

static COLD uint64_t estimate_boottime_ns(void)
{
    const struct recording_header *header = recording.header;
    if (!ticks_are_cycles)
        return vdso_clock_ns(CLOCK_MONOTONIC_COARSE) - header->monotonic_offset_ns;
    double ticks = (double)(int64_t)(cycles_now() - header->first_clock.ticks);
    return header->first_clock.boottime_ns + (int64_t)(ticks * recording_ns_per_tick(header));
}

uint64_t clock_boottime_ns(void)
{
    return UNLIKELY(LOAD(&seccomp_refuses_clock)) ? estimate_boottime_ns()
                                                  : vdso_clock_ns(CLOCK_BOOTTIME);
}

struct clock_pair clock_read_pair(void)
{
    struct clock_pair best = {0};
    uint64_t least_ticks = UINT64_MAX;
    for (int attempt = 0; attempt < PAIR_ATTEMPTS; attempt++) {
        uint64_t before = clock_ticks(), ns = clock_boottime_ns();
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
