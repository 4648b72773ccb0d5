/* Whether a process is to be scanned for unreachable blocks. The library asks this before it waits,
 * and the command again when it knows how much memory there is. */
#pragma once

#include <signal.h>

#include "preload/format/shared.h"

/* An estimate, on the high side for most heaps. docs/performance.md has the measurements. */
static inline uint64_t scan_cost_ns(uint64_t bytes)
{
    enum { FIXED_NS = 1500000, NS_PER_BYTE = 3 };
    return FIXED_NS + NS_PER_BYTE * bytes;
}

/* UINT64_MAX for no limit. */
static inline uint64_t scan_allowed_ns(const struct recording_header *header,
                                       const struct recorded_process *process, bool is_root,
                                       uint64_t now)
{
    enum { ROOT_NS = 1000000000, PERCENT_OF_LIFE = 3 };
    if (header->settings.leaks == LEAKS_ALL)
        return UINT64_MAX;
    double life_ticks = now > process->start ? (double)(now - process->start) : 0;
    double ns = life_ticks * recording_ns_per_tick(header) * PERCENT_OF_LIFE / 100;
    return is_root ? ROOT_NS : ns < (double)INT64_MAX ? (uint64_t)ns : 0;
}

/* The signals after which `--leaks all` scans a process. */
static inline bool scan_follows_signal(int number)
{
    return number == SIGHUP || number == SIGINT || number == SIGTERM;
}

enum scan_obstacle { NO_OBSTACLE, OBSTACLE_HEAP_UNSEEN, OBSTACLE_ALLOCATOR, OBSTACLE_OFF };

static inline enum scan_obstacle scan_obstacle(const struct recording_header *header,
                                               const struct recorded_process *process)
{
    if (!(header->settings.categories >> CATEGORY_HEAP & 1) ||
        (process->flags & (UNSEEN_MALLOC | UNSEEN_SANDBOX)))
        return OBSTACLE_HEAP_UNSEEN;
    if (process->flags & OTHER_ALLOCATOR)
        return OBSTACLE_ALLOCATOR;
    return header->settings.leaks == LEAKS_OFF ? OBSTACLE_OFF : NO_OBSTACLE;
}
