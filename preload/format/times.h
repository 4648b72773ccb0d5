/* Where each thread's time went, the stalls of its event loop, and CPU samples, in a recording. */
#pragma once

#include <stdbool.h>

#include "preload/format/category.h"
#include "preload/format/ref.h"

/* ---- A thread's time ---- */

enum blocking { BLOCKED_IN_IO, BLOCKED_ON_LOCK, BLOCKED_IN_WAIT, BLOCKINGS };

static inline enum blocking blocking_of(enum category category)
{
    return category == CATEGORY_IO || category == CATEGORY_MMAP ? BLOCKED_IN_IO
           : category == CATEGORY_LOCK                          ? BLOCKED_ON_LOCK
                                                                : BLOCKED_IN_WAIT;
}

enum {
    /* No call sleeps and wakes in less than the first. After one that took the second, the thread
     * asks the kernel whether it slept. Those between are called brief. */
    BRIEF_CALL_NS = 2000,
    MEASURED_CALL_NS = 50000,
    /* After this many, a process's new thread adds to the record of the one before in its slot. */
    MAX_THREAD_TIMES = 1024,
};

struct thread_time {
    ref next, slot;
    _Atomic int32_t tid;
    uint32_t threads;
    char name[16]; /* these two are set at its end */
    ref given_name;
    _Atomic ref open_stall; /* one that lacks its `runnable_after_ns` */
    uint64_t start;
    _Atomic uint64_t end; /* 0 while it lives, and if its process's end was its own */

    /* The kernel's counters, as the thread or the watcher last read them. An exec keeps them. */
    _Atomic uint64_t running_ns, runnable_ns;
    uint64_t start_running_ns, start_runnable_ns;
    _Atomic uint32_t has_runnable;
    /* Time off the core in stretches without a sleep: a lower bound on `runnable_ns`, which needs
     * no file. */
    int64_t preempted_ns;

    /* These cover all of its threads. A call's `off_ns` includes the wait for a core after each
     * of its sleeps. */
    struct {
        uint64_t life_ticks, running_ns, runnable_ns;
    } earlier;
    struct blocked_calls {
        uint64_t sleeps, off_ns, brief_ticks;
    } calls[BLOCKINGS];

    /* Since revision 2: how long its calls went unrecorded, and since when they have, or 0. */
    uint64_t paused_ticks, paused_since;
};

static inline uint64_t counted_since(uint64_t start, uint64_t now)
{
    return now > start ? now - start : 0;
}

static inline void thread_time_end_pause(struct thread_time *time, uint64_t now)
{
    if (time->paused_since)
        time->paused_ticks += counted_since(time->paused_since, now);
    time->paused_since = 0;
}

/* Of its latest thread. */
static inline uint64_t thread_time_runnable_ns(const struct thread_time *time)
{
    uint64_t told_ns = counted_since(time->start_runnable_ns, time->runnable_ns);
    return time->preempted_ns > (int64_t)told_ns ? (uint64_t)time->preempted_ns : told_ns;
}

/* A thread's file "schedstat" in /proc. A kernel that keeps no statistics writes only zeros. */
struct schedstat {
    uint64_t running_ns, runnable_ns, slices;
};

static inline bool schedstat_parse(const char *text, struct schedstat *stat)
{
    uint64_t numbers[3] = {0};
    for (int i = 0; i < 3; i++, text += *text == ' ')
        for (; *text >= '0' && *text <= '9'; text++)
            numbers[i] = 10 * numbers[i] + (*text - '0');
    *stat = (struct schedstat){numbers[0], numbers[1], numbers[2]};
    return stat->slices;
}

/* ---- Loading ---- */

/* A process's clock goes on through an exec. If the earlier program was not traced, what the clock
 * shows at our start may be that one's work. A loader touches memory for all that it does. */
static inline bool loading_can_take(uint64_t cpu_ns, uint64_t rss_bytes)
{
    enum { MOST_NS_PER_BYTE = 10 };
    return cpu_ns / MOST_NS_PER_BYTE <= rss_bytes;
}

/* ---- Stalls ---- */

enum { STALL_NS = 200000000, STALL_MARKS = 32 };

/* One long turn of an event loop. */
struct recorded_stall {
    ref next, loop_row;
    int32_t tid;
    uint32_t mark_count;
    uint64_t start, end;
    uint64_t running_ns, off_ns; /* the second is in calls, as above */
    /* The thread's `runnable_ns` before the turn, and at its first reading afterwards, or 0. */
    uint64_t runnable_before_ns;
    _Atomic uint64_t runnable_after_ns;
    /* What the thread was seen doing, once for each `mark_ns` that it did so. */
    uint64_t mark_ns;
    struct stall_mark {
        ref stack;
        uint32_t call; /* 0 for a CPU sample */
        ref outlier; /* of the stacks seen since the mark before, the least like that one's; or 0 */
    } marks[STALL_MARKS];
};

/* ---- CPU samples ---- */

/* They have a ring of their own, which a flood of events does not touch. */
enum { SAMPLE_BLOCKS = 256, BLOCK_SAMPLES = 1024 };

struct cpu_sample {
    _Atomic uint64_t sequence; /* as in a chunk */
    uint64_t time;
    ref process, stack;
    int32_t tid;
    uint32_t ns; /* of the thread's time outside the kernel, that it stands for */
};

struct sample_ring {
    _Atomic uint64_t sequence;
    _Atomic ref blocks[SAMPLE_BLOCKS];
};
