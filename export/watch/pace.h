/* Most things happen early in a run, so the watcher's threads look less often as it goes on. */
#pragma once

#include <stdint.h>

enum { LONGEST_GAP_NS = 1000000000 };

static inline uint64_t pace_gap_ns(uint64_t first_gap_ns, uint64_t age_ns)
{
    uint64_t gap_ns = first_gap_ns + age_ns / 8;
    return gap_ns < LONGEST_GAP_NS ? gap_ns : LONGEST_GAP_NS;
}
