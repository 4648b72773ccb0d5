/* Where the lives of some threads went. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* All are 0 if that is not known. */
struct model_time {
    /* These add up to those lives. */
    uint64_t running_ns, runnable_ns;           /* on a core, and waiting for one */
    uint64_t io_ns, lock_ns, wait_ns, other_ns; /* blocked: in such calls, or outside them */
    uint64_t paused_ns;                         /* blocked while recording was paused */
    /* Parts of `running_ns`. The kernel's part leaves out the loading. */
    uint64_t system_ns, paused_running_ns, loading_ns;
};

#define TIME_FIELDS(time)                                                                \
    SUM(time.running_ns), SUM(time.runnable_ns), SUM(time.io_ns), SUM(time.lock_ns),     \
        SUM(time.wait_ns), SUM(time.other_ns), SUM(time.system_ns), SUM(time.paused_ns), \
        SUM(time.paused_running_ns), SUM(time.loading_ns)

static inline uint64_t time_whole_ns(const struct model_time *time)
{
    return time->running_ns + time->runnable_ns + time->io_ns + time->lock_ns + time->wait_ns +
           time->other_ns + time->paused_ns;
}

void time_add(struct model_time *sum, const struct model_time *time);

enum { MIN_CRITICAL_PERCENT = 10 };

/* A thread or a process. Its work is the time that it ran or waited for a disk. */
struct worker {
    uint64_t work_ns, life_ns, runnable_ns;
    bool has_children;
    bool is_critical; /* its sleep is a fair part of a critical path that matters */
    bool is_busy;     /* the verdict */
};

/* Picks those that do the work, so that idle ones do not drown them. If those were there for only a
 * small part of `duration_ns`, it adds the one whose waiting best explains the rest.
 * If any is critical, it picks those instead, and of the others only those that work for a fair
 * part of their lives. */
void workers_pick_busy(struct worker *workers, size_t count, uint64_t duration_ns);
