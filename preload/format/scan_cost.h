/* Whether a process is to be scanned for unreachable blocks. The library asks this before it waits,
 * and the command again when it knows how much memory there is. */
#pragma once

#include <signal.h>

#include "preload/format/shared.h"

/* All limits are of the scan's processor time, so that a busy machine gives the same verdict. */
#define SCAN_FIRST_RUN_NS 2000000000ull
#define SCAN_LONGEST_NS 5000000000ull
enum { SCAN_PERCENT_OF_LIFE = 3 };

/* The least that a scan of so much memory costs, with waking the watcher. Whether it takes longer
 * is learnt by trying. */
static inline uint64_t scan_least_ns(uint64_t bytes)
{
    enum { FIXED_NS = 1500000, BYTES_PER_NS = 4 };
    return FIXED_NS + bytes / BYTES_PER_NS;
}

/* UINT64_MAX for no limit. `end` is when the process's life ended, or now. */
static inline uint64_t scan_allowed_ns(const struct recording_header *header,
                                       const struct recorded_process *process, uint64_t end)
{
    if (header->settings.leaks == LEAKS_ALL)
        return UINT64_MAX;
    double life_ticks = end > process->start ? (double)(end - process->start) : 0;
    double share_ns = life_ticks * recording_ns_per_tick(header) * SCAN_PERCENT_OF_LIFE / 100;
    uint64_t ns = share_ns < (double)SCAN_LONGEST_NS ? (uint64_t)share_ns : SCAN_LONGEST_NS;
    return process->flags & FIRST_RUN && ns < SCAN_FIRST_RUN_NS ? SCAN_FIRST_RUN_NS : ns;
}

/* The signals after which `--leaks all` scans a process. */
static inline bool scan_follows_signal(int number)
{
    return number == SIGHUP || number == SIGINT || number == SIGTERM;
}

enum scan_obstacle {
    NO_OBSTACLE,
    OBSTACLE_HEAP_UNSEEN,
    OBSTACLE_ALLOCATOR,
    OBSTACLE_BOUNDS_OFF,
    OBSTACLE_BOUNDS_LOST,
    OBSTACLE_OFF
};

static inline enum scan_obstacle scan_obstacle(const struct recording_header *header,
                                               const struct recorded_process *process)
{
    if (!(header->settings.categories >> CATEGORY_HEAP & 1) ||
        (process->flags & (UNSEEN_MALLOC | UNSEEN_SANDBOX)))
        return OBSTACLE_HEAP_UNSEEN;
    bool is_off = header->settings.leaks == LEAKS_OFF;
    if (process->flags & BOUNDS_LOST && !is_off)
        return OBSTACLE_BOUNDS_LOST;
    if (process->flags & OTHER_ALLOCATOR && !(process->flags & BOUNDS_KEPT))
        return is_off ? OBSTACLE_BOUNDS_OFF : OBSTACLE_ALLOCATOR;
    return is_off ? OBSTACLE_OFF : NO_OBSTACLE;
}
