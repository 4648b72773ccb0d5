/* Rwlocks and spin locks. */
#include "preload/hooks/locking.h"

/* The parts of glibc's `__readers`. */
enum { WRITE_PHASE = 1, WRITE_LOCKED = 2, READER_SHIFT = 3 };

static unsigned state_of(const pthread_rwlock_t *rwlock)
{
    return __atomic_load_n(&rwlock->__data.__readers, __ATOMIC_RELAXED);
}

/* A reader passes a writer that is only waiting, unless the lock prefers writers. */
static bool reader_would_wait(const pthread_rwlock_t *rwlock)
{
    unsigned state = state_of(rwlock);
    return (state & WRITE_LOCKED) &&
           ((state & WRITE_PHASE) ||
            rwlock->__data.__flags == PTHREAD_RWLOCK_PREFER_WRITER_NONRECURSIVE_NP);
}

static bool writer_would_wait(const pthread_rwlock_t *rwlock)
{
    unsigned state = state_of(rwlock);
    return (state & WRITE_LOCKED) || state >> READER_SHIFT;
}

static inline int probe_read(void *lock, int32_t *owner)
{
    pthread_rwlock_t *rwlock = lock;
    int found = locking_may_try()           ? REAL(pthread_rwlock_tryrdlock)(rwlock)
                : reader_would_wait(rwlock) ? EBUSY
                                            : -1;
    if (found == EBUSY)
        *owner = rwlock->__data.__cur_writer;
    return found;
}

static inline int probe_write(void *lock, int32_t *owner)
{
    pthread_rwlock_t *rwlock = lock;
    int found = locking_may_try()           ? REAL(pthread_rwlock_trywrlock)(rwlock)
                : writer_would_wait(rwlock) ? EBUSY
                                            : -1;
    if (found == EBUSY)
        *owner = rwlock->__data.__cur_writer;
    return found;
}

HOOK int pthread_rwlock_rdlock(pthread_rwlock_t *lock)
{
    struct locking locking;
    bool taken =
        locking_begin(&locking, LOCK_TYPE("pthread_rwlock_rdlock"), probe_read, lock, CALLER);
    return taken ? 0 : locking_end(&locking, REAL(pthread_rwlock_rdlock)(lock));
}

HOOK int pthread_rwlock_timedrdlock(pthread_rwlock_t *lock, const struct timespec *deadline)
{
    struct locking locking;
    bool taken =
        locking_begin(&locking, TIMED_LOCK_TYPE("pthread_rwlock_timedrdlock"),
                      locking_if_valid(probe_read, CLOCK_REALTIME, deadline), lock, CALLER);
    return taken ? 0 : locking_end(&locking, REAL(pthread_rwlock_timedrdlock)(lock, deadline));
}

HOOK int pthread_rwlock_clockrdlock(pthread_rwlock_t *lock, clockid_t clock,
                                    const struct timespec *deadline)
{
    struct locking locking;
    bool taken = locking_begin(&locking, TIMED_LOCK_TYPE("pthread_rwlock_clockrdlock"),
                               locking_if_valid(probe_read, clock, deadline), lock, CALLER);
    return taken ? 0
                 : locking_end(&locking,
                               REAL_OR_ENOSYS(pthread_rwlock_clockrdlock)(lock, clock, deadline));
}

HOOK int pthread_rwlock_tryrdlock(pthread_rwlock_t *lock)
{
    struct locking locking;
    locking_begin_try(&locking, lock, QUICK_CALLER);
    return locking_end(&locking, REAL(pthread_rwlock_tryrdlock)(lock));
}

HOOK int pthread_rwlock_wrlock(pthread_rwlock_t *lock)
{
    struct locking locking;
    bool taken =
        locking_begin(&locking, LOCK_TYPE("pthread_rwlock_wrlock"), probe_write, lock, CALLER);
    return taken ? 0 : locking_end(&locking, REAL(pthread_rwlock_wrlock)(lock));
}

HOOK int pthread_rwlock_timedwrlock(pthread_rwlock_t *lock, const struct timespec *deadline)
{
    struct locking locking;
    bool taken =
        locking_begin(&locking, TIMED_LOCK_TYPE("pthread_rwlock_timedwrlock"),
                      locking_if_valid(probe_write, CLOCK_REALTIME, deadline), lock, CALLER);
    return taken ? 0 : locking_end(&locking, REAL(pthread_rwlock_timedwrlock)(lock, deadline));
}

HOOK int pthread_rwlock_clockwrlock(pthread_rwlock_t *lock, clockid_t clock,
                                    const struct timespec *deadline)
{
    struct locking locking;
    bool taken = locking_begin(&locking, TIMED_LOCK_TYPE("pthread_rwlock_clockwrlock"),
                               locking_if_valid(probe_write, clock, deadline), lock, CALLER);
    return taken ? 0
                 : locking_end(&locking,
                               REAL_OR_ENOSYS(pthread_rwlock_clockwrlock)(lock, clock, deadline));
}

HOOK int pthread_rwlock_trywrlock(pthread_rwlock_t *lock)
{
    struct locking locking;
    locking_begin_try(&locking, lock, QUICK_CALLER);
    return locking_end(&locking, REAL(pthread_rwlock_trywrlock)(lock));
}

HOOK int pthread_rwlock_unlock(pthread_rwlock_t *lock)
{
    static void *_Atomic real;
    return locking_unlock(lock, false, &real, __func__);
}

/* ---- Spin locks ---- */

#ifdef __x86_64__
enum { SPIN_FREE = 1 }; /* glibc counts down from here */
#else
enum { SPIN_FREE = 0 };
#endif

static inline int probe_spin(void *lock, int32_t *owner)
{
    *owner = 0;
    if (locking_may_try())
        return REAL(pthread_spin_trylock)(lock);
    return __atomic_load_n((pthread_spinlock_t *)lock, __ATOMIC_RELAXED) != SPIN_FREE ? EBUSY : -1;
}

HOOK int pthread_spin_lock(pthread_spinlock_t *lock)
{
    struct locking locking;
    bool taken = locking_begin(&locking, LOCK_TYPE("pthread_spin_lock"), probe_spin, lock, CALLER);
    return taken ? 0 : locking_end(&locking, REAL(pthread_spin_lock)(lock));
}

HOOK int pthread_spin_trylock(pthread_spinlock_t *lock)
{
    struct locking locking;
    locking_begin_try(&locking, lock, QUICK_CALLER);
    return locking_end(&locking, REAL(pthread_spin_trylock)(lock));
}

HOOK int pthread_spin_unlock(pthread_spinlock_t *lock)
{
    static void *_Atomic real;
    return locking_unlock((void *)lock, false, &real, __func__);
}
