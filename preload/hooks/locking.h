/* What the hooks of mutexes, rwlocks and spin locks share. A hook that may block is:
 *
 *     struct locking locking;
 *     bool taken = locking_begin(&locking, ...);
 *     return taken ? 0 : locking_end(&locking, the real call);
 *
 * A lock is never touched after it has been unlocked. */
#pragma once

#include <threads.h>

#include "preload/hooks/hook.h"
#include "preload/sync/locks.h"
#include "preload/sync/shared_memory.h"

#define TIMED_LOCK_TYPE(label) CALL_TYPE_WITH(label, LOCK, OTHER, TRAIT_TIMED)

/* How we learn that a lock is contended. */
enum lock_method {
    METHOD_UNKNOWN,
    /* Take it if it is free. That is exact, and nobody can tell it from the program's own call. */
    METHOD_TRY,
    /* Look at it, and then make the program's own call, because a try would be noticed: by another
     * interposer, such as ThreadSanitizer, which takes no lock order from a try; or by glibc's lock
     * elision. A wait that begins between the look and the call is missed. */
    METHOD_LOOK,
};

extern enum lock_method locking_method HIDDEN;
void locking_choose_method(void);

/* Whether no other interposer is behind our hook of this function. */
bool locking_is_glibcs(const char *function);

static ALWAYS_INLINE bool locking_may_try(void)
{
    if (UNLIKELY(locking_method == METHOD_UNKNOWN))
        locking_choose_method();
    return locking_method == METHOD_TRY;
}

struct locking {
    struct lock_attempt attempt;
    bool is_recorded;
};

/* Returns 0 if it took the lock, EBUSY if the real call would wait, or else another number. With
 * EBUSY it sets `owner` to the holder's tid if the lock tells it. */
typedef int lock_probe(void *lock, int32_t *owner);

enum { MUTEX_SHARED = 128 }; /* in glibc's kind */

/* What a lock goes by. A spin lock does not say whether processes share it. */
#define LOCK_KEY(lock)                                                                            \
    (UNLIKELY(                                                                                    \
         _Generic(lock, pthread_mutex_t *                                                         \
                  : ((pthread_mutex_t *)(lock))->__data.__kind & MUTEX_SHARED, pthread_rwlock_t * \
                  : ((pthread_rwlock_t *)(lock))->__data.__shared, pthread_spinlock_t *           \
                  : true, mtx_t *                                                                 \
                  : false))                                                                       \
         ? shared_memory_key(lock)                                                                \
         : (uintptr_t)(lock))

/* Returns true if it took the lock. `probe` may be NULL. */
#define locking_begin(locking, type, probe, lock, origin) \
    locking_begin_by_key(locking, type, probe, lock, LOCK_KEY(lock), origin)
#define locking_begin_try(locking, lock, origin) locking_begin(locking, NULL, NULL, lock, origin)

static ALWAYS_INLINE bool locking_begin_by_key(struct locking *locking, struct call_type *type,
                                               lock_probe *probe, volatile void *lock,
                                               uintptr_t key, const struct unwind_origin *origin)
{
    locking->is_recorded = lock_begin(&locking->attempt, lock, key, origin);
    if (!locking->is_recorded || !probe)
        return false;
    int32_t owner = 0;
    int found = probe((void *)lock, &owner);
    if (found == 0)
        lock_end(&locking->attempt, true, 0);
    else if (found == EBUSY)
        lock_contended(&locking->attempt, type, owner);
    return found == 0;
}

/* A probe must not take a lock where the real call would have refused its deadline. */
lock_probe *locking_if_valid(lock_probe *probe, clockid_t clock, const struct timespec *deadline);

/* Returns `error`, the result of a POSIX call. */
static ALWAYS_INLINE int locking_end(struct locking *locking, int error)
{
    if (locking->is_recorded)
        lock_end(&locking->attempt, error == 0 || error == EOWNERDEAD, error);
    return error;
}

int locking_unlock_slowly(void *lock, bool is_mutex, void *_Atomic *real, const char *name);

/* The whole of the hook `name`, which keeps its real function in `real`. It needs no stack frame,
 * and both of its calls are tail calls. */
static ALWAYS_INLINE int locking_unlock(void *lock, bool is_mutex, void *_Atomic *real,
                                        const char *name)
{
    int (*unlock)(void *) = LOAD(real);
    return LIKELY(unlock && lock_pop_quiet(lock, is_mutex))
               ? unlock(lock)
               : locking_unlock_slowly(lock, is_mutex, real, name);
}
