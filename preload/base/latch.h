/* A short lock on private data. It is never held across a real call, nor shared with another
 * process, and a thread holds at most one. Its word names its holder, so that a thread which a
 * signal handler has jumped out of can release only its own. */
#pragma once

#include "preload/base/sys.h"

typedef _Atomic uint32_t latch;
enum {
    LATCH_FREE,
    LATCH_WANTED = 1,
    LATCH_STUCK = 2, /* a waiter has given up, so later ones do not wait */
    LATCH_FLAGS = LATCH_WANTED | LATCH_STUCK,
};

extern __thread struct latch_user {
    latch *held; /* or being waited for */
    uint32_t id; /* leaves LATCH_FLAGS clear; 0 until it is needed */
} latch_user;

bool latch_take_slowly(latch *lock);
void latch_drop_slowly(latch *lock);

/* Fails in a signal handler whose thread already holds a latch, and if the holder has been stopped
 * for seconds. */
static inline bool latch_take(latch *lock)
{
    if (UNLIKELY(latch_user.held))
        return false;
    latch_user.held = lock;
    SIGNAL_FENCE();
    uint32_t unheld = LATCH_FREE;
    return single_threaded() ||
           LIKELY(latch_user.id && atomic_compare_exchange_strong(lock, &unheld, latch_user.id)) ||
           latch_take_slowly(lock);
}

/* Leaves the latch alone if it is not this thread's. */
static inline void latch_drop(latch *lock)
{
    uint32_t own = latch_user.id;
    if (!single_threaded() && !atomic_compare_exchange_strong(lock, &own, LATCH_FREE))
        latch_drop_slowly(lock);
    SIGNAL_FENCE();
    latch_user.held = NULL;
}
