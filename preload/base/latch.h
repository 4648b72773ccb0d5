/* A short lock on private data. It is never held across a real call, nor shared with another
 * process, and a thread holds at most one. */
#pragma once

#include "preload/base/sys.h"

typedef _Atomic uint32_t latch;
enum { LATCH_FREE, LATCH_HELD, LATCH_WANTED };

extern __thread latch *latch_held;
/* glibc's, from 2.32 on. */
extern char __libc_single_threaded __attribute__((weak));

static inline bool single_threaded(void)
{
    return &__libc_single_threaded && __libc_single_threaded;
}

void latch_wait(latch *lock);

/* Fails only in a signal handler whose thread already holds a latch. */
static inline bool latch_take(latch *lock)
{
    if (UNLIKELY(latch_held))
        return false;
    latch_held = lock;
    SIGNAL_FENCE();
    uint32_t unheld = LATCH_FREE;
    if (!single_threaded() && !atomic_compare_exchange_strong(lock, &unheld, LATCH_HELD))
        latch_wait(lock);
    return true;
}

static inline void latch_drop(latch *lock)
{
    if (!single_threaded() && atomic_exchange(lock, LATCH_FREE) == LATCH_WANTED)
        futex_wake_all(lock);
    SIGNAL_FENCE();
    latch_held = NULL;
}
