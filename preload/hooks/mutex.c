/* Mutexes, of POSIX and of C11. */
#include <threads.h>

#include "preload/base/latch.h"
#include "preload/hooks/locking.h"

enum {
    /* glibc's flags for robust, priority-inheriting and priority-protecting mutexes. A failed try
     * can change such a mutex, so we only look at it. */
    SPECIAL_KINDS = 16 | 32 | 64,
    TYPE_BITS = 3,
    OWNER_BITS = 0x3fffffff,
    PRIORITY_PROTECT = 64,
    NO_ELISION = 512, /* set on a mutex that was explicitly made normal */
};

static bool can_try(const pthread_mutex_t *mutex)
{
    return !(mutex->__data.__kind & SPECIAL_KINDS);
}

/* One that processes share is held under its key, which only the slow path knows. */
static bool has_quick_path(const pthread_mutex_t *mutex)
{
    return !(mutex->__data.__kind & (SPECIAL_KINDS | MUTEX_SHARED));
}

static bool would_wait(const pthread_mutex_t *mutex)
{
    int word = __atomic_load_n(&mutex->__data.__lock, __ATOMIC_RELAXED);
    int kind = mutex->__data.__kind, type = kind & TYPE_BITS;
    bool knows_its_owner = type == PTHREAD_MUTEX_RECURSIVE || type == PTHREAD_MUTEX_ERRORCHECK;
    return (word & (kind & PRIORITY_PROTECT ? 3 : OWNER_BITS)) &&
           !(knows_its_owner && mutex->__data.__owner == current->tid);
}

static int probe_mutex(void *lock, int32_t *owner)
{
    pthread_mutex_t *mutex = lock;
    if (locking_may_try() && can_try(mutex)) {
        if (REAL(pthread_mutex_trylock)(mutex) == 0)
            return 0;
    } else if (!would_wait(mutex)) {
        return -1;
    }
    *owner = mutex->__data.__owner;
    return EBUSY;
}

/* ---- Locking. Each step passes on to the next by a tail call, so all have the same caller. ----
 */

static NOINLINE int lock_slowly(pthread_mutex_t *mutex)
{
    struct locking locking;
    bool taken =
        locking_begin(&locking, LOCK_TYPE("pthread_mutex_lock"), probe_mutex, mutex, CALLER);
    return taken ? 0 : locking_end(&locking, REAL(pthread_mutex_lock)(mutex));
}

/* Locking a free mutex cannot fail, so we can count it as held beforehand and leave no frame of
 * ours on the stack. A sanitizer then reports, and suppresses by, the program's own function. */
static NOINLINE int lock_by_looking(pthread_mutex_t *mutex, struct held_locks *held)
{
    if (locking_may_try() || !has_quick_path(mutex) ||
        __atomic_load_n(&mutex->__data.__lock, __ATOMIC_RELAXED))
        return lock_slowly(mutex);
    lock_push(held, mutex, __builtin_return_address(0), 0);
    return REAL(pthread_mutex_lock)(mutex);
}

static NOINLINE int lock_by_trying(pthread_mutex_t *mutex, struct held_locks *held)
{
    if (UNLIKELY(locking_method != METHOD_TRY))
        return lock_by_looking(mutex, held);
    if (!has_quick_path(mutex) || REAL(pthread_mutex_trylock)(mutex) != 0)
        return lock_slowly(mutex);
    lock_push(held, mutex, __builtin_return_address(0), 0);
    return 0;
}

/* What glibc does to a free default mutex, whose fields are part of its ABI. Its trylock would cost
 * half as much again as its lock, and twice as much in a program without threads. */
static ALWAYS_INLINE bool take_default_mutex(pthread_mutex_t *mutex)
{
    int unlocked = 0;
    if (!single_threaded()) {
        if (!__atomic_compare_exchange_n(&mutex->__data.__lock, &unlocked, 1, false,
                                         __ATOMIC_ACQUIRE, __ATOMIC_RELAXED))
            return false;
    } else if (LIKELY(!mutex->__data.__lock)) {
        mutex->__data.__lock = 1;
    } else {
        return false;
    }
    mutex->__data.__owner = current->tid;
    mutex->__data.__nusers++;
    return true;
}

/* Where this and the unlock lie in a cache line changes their cost. */
HOOK __attribute__((aligned(LINE_BYTES))) int pthread_mutex_lock(pthread_mutex_t *mutex)
{
    struct held_locks *held = lock_quiet_list(mutex);
    if (UNLIKELY(!held))
        return lock_slowly(mutex);
    if (UNLIKELY((mutex->__data.__kind & ~NO_ELISION) || locking_method != METHOD_TRY))
        return lock_by_trying(mutex, held);
    if (UNLIKELY(!take_default_mutex(mutex)))
        return lock_slowly(mutex);
    lock_push(held, mutex, __builtin_return_address(0), 0);
    return 0;
}

HOOK int pthread_mutex_timedlock(pthread_mutex_t *mutex, const struct timespec *deadline)
{
    struct locking locking;
    bool taken =
        locking_begin(&locking, TIMED_LOCK_TYPE("pthread_mutex_timedlock"),
                      locking_if_valid(probe_mutex, CLOCK_REALTIME, deadline), mutex, CALLER);
    return taken ? 0 : locking_end(&locking, REAL(pthread_mutex_timedlock)(mutex, deadline));
}

HOOK int pthread_mutex_clocklock(pthread_mutex_t *mutex, clockid_t clock,
                                 const struct timespec *deadline)
{
    struct locking locking;
    bool taken = locking_begin(&locking, TIMED_LOCK_TYPE("pthread_mutex_clocklock"),
                               locking_if_valid(probe_mutex, clock, deadline), mutex, CALLER);
    return taken ? 0
                 : locking_end(&locking,
                               REAL_OR_ENOSYS(pthread_mutex_clocklock)(mutex, clock, deadline));
}

HOOK int pthread_mutex_trylock(pthread_mutex_t *mutex)
{
    struct locking locking;
    locking_begin_try(&locking, mutex, QUICK_CALLER);
    return locking_end(&locking, REAL(pthread_mutex_trylock)(mutex));
}

/* The reverse of take_default_mutex. It fails if a waiter has just come, whom glibc must wake. */
static ALWAYS_INLINE bool give_back_default_mutex(pthread_mutex_t *mutex)
{
    int locked = 1;
    mutex->__data.__owner = 0;
    mutex->__data.__nusers--;
    if (single_threaded()) {
        __atomic_store_n(&mutex->__data.__lock, 0, __ATOMIC_RELEASE);
        return true;
    }
    if (LIKELY(__atomic_compare_exchange_n(&mutex->__data.__lock, &locked, 0, false,
                                           __ATOMIC_RELEASE, __ATOMIC_RELAXED)))
        return true;
    mutex->__data.__nusers++;
    return false;
}

HOOK __attribute__((aligned(LINE_BYTES))) int pthread_mutex_unlock(pthread_mutex_t *mutex)
{
    static void *_Atomic real;
    int (*unlock)(void *) = LOAD(&real);
    if (LIKELY(unlock && locking_method == METHOD_TRY && mutex_has_no_waiters(mutex) &&
               lock_pop_top(mutex)))
        return give_back_default_mutex(mutex) ? 0 : unlock(mutex);
    return locking_unlock(mutex, true, &real, __func__);
}

/* ---- C11, whose mutex is the same inside ---- */

static int end_c11(struct locking *locking, int result)
{
    locking_end(locking, result == thrd_success ? 0 : result == thrd_timedout ? ETIMEDOUT : EINVAL);
    return result;
}

HOOK int mtx_lock(mtx_t *mutex)
{
    struct locking locking;
    bool taken = locking_begin(&locking, LOCK_TYPE("mtx_lock"), probe_mutex, mutex, CALLER);
    return taken ? thrd_success : end_c11(&locking, REAL(mtx_lock)(mutex));
}

HOOK int mtx_timedlock(mtx_t *mutex, const struct timespec *deadline)
{
    struct locking locking;
    bool taken =
        locking_begin(&locking, TIMED_LOCK_TYPE("mtx_timedlock"),
                      locking_if_valid(probe_mutex, CLOCK_REALTIME, deadline), mutex, CALLER);
    return taken ? thrd_success : end_c11(&locking, REAL(mtx_timedlock)(mutex, deadline));
}

HOOK int mtx_trylock(mtx_t *mutex)
{
    struct locking locking;
    locking_begin_try(&locking, mutex, QUICK_CALLER);
    return end_c11(&locking, REAL(mtx_trylock)(mutex));
}

HOOK int mtx_unlock(mtx_t *mutex)
{
    static void *_Atomic real;
    return locking_unlock(mutex, false, &real, __func__);
}
