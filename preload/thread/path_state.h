/* The part of a thread's state that belongs to preload/path. */
#pragma once

#include <stdbool.h>

#include "preload/recording/ring.h"

struct path {
    uint64_t due; /* the end of the first step that the path does not have yet */
    ref head;     /* 0 if the thread keeps no path */
    ref stack;    /* any of the thread's own, or 0 */
    struct activity {
        ref stack;
        uint16_t call;
        uint8_t kind;
        bool is_set;
    } latest; /* what `head` says, if that is the thread's own entry */

    /* A poll does not tell who ended it. The reads and reaps that soon follow it do. */
    struct awakening {
        uint64_t since;      /* when the poll began; 0 once later calls no longer explain it */
        uint64_t sure_until; /* the thread cannot have computed for too long before this */
        uint64_t running_ns;
        bool slept;
        struct ring_mark event;       /* the poll's, until its waker is known */
        _Atomic uint64_t *idle_waits; /* what counted the poll as idle; may be NULL */
    } awakening;
    uint64_t children_since; /* the same start, which lasts longer for reaps */
    uint64_t tried;          /* when it last found that no child had ended */
    uint32_t sleeps_since_try, timer_naps;
    uint64_t nap_start,
        nap_end;           /* of its latest sleep, if that was one of many that just ran out */
    uint32_t full_channel; /* the latest that had no room for its write */
    uint32_t read_channel; /* the latest that it made room in, and how long that stamp serves */
    uint64_t read_until;
    /* Its latest writes that had to wait for their reader. */
    struct blocked_writes {
        uint32_t outlet; /* a channel, or the name of a terminal */
        uint64_t taker;  /* of the innermost lock that it held, or 0 */
        uint64_t ticks;  /* since it last released a lock that had waiters */
    } blocked_writes;
    uint64_t taken; /* the time of the latest stamp that it took */
};
