/* Futexes that the program uses through syscall().
 *
 * Most are idle waits. Rust's Mutex and RwLock are not, and they make no call until they are
 * contended. So a wait that has the arguments of theirs is watched like a lock, and whoever wakes
 * it is the holder, who has just unlocked. The reader has the last word, as it knows the name of
 * the function that waited. */
#pragma once

#include "preload/sync/locks.h"

struct futex_request {
    const uint32_t *word;
    int operation;
    uint32_t value, bitset;
    bool has_deadline;
};

struct futex_wait {
    struct lock_attempt attempt;
    enum lock_shape { NO_LOCK, MUTEX, READER, WRITER } shape;
    const uint32_t *word;
    uint32_t state; /* of the lock, before the wait */
};

void futex_wait_begin(struct futex_wait *wait, const struct futex_request *request,
                      const struct unwind_origin *origin);
/* `error` is an errno, or 0. */
void futex_wait_end(struct futex_wait *wait, int error);

/* Call it before the real call. It does not touch the word, which may be gone already. */
void futex_waking(const struct futex_request *request, const struct unwind_origin *origin);
