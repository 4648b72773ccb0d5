/* Mutexes, rwlocks and spin locks. A lock is never touched after it has been unlocked. */
#include <threads.h>

#include "preload/base/latch.h"
#include "preload/hooks/hook.h"
#include "preload/track/locks.h"

enum {
    /* glibc's flags for robust, priority-inheriting and priority-protecting mutexes. A failed try
     * can change such a mutex, so we only look at it. */
    SPECIAL_KINDS = 16 | 32 | 64,
    OWNER_BITS = 0x3fffffff,
    PRIORITY_PROTECT = 64,
    NO_ELISION = 512, /* set on a mutex that was explicitly made normal */
    NS_PER_SECOND = 1000000000,
};

#define RETURN_ADDRESS __builtin_return_address(0)

static bool can_try(const pthread_mutex_t *mutex)
{
    return !(mutex->__data.__kind & SPECIAL_KINDS);
}

static bool is_held_by_another(const pthread_mutex_t *mutex)
{
    int word = __atomic_load_n(&mutex->__data.__lock, __ATOMIC_RELAXED);
    return (word & (mutex->__data.__kind & PRIORITY_PROTECT ? 3 : OWNER_BITS)) &&
           mutex->__data.__owner != current->tid;
}

/* Returns true if it took the mutex. If not, the caller makes the real call and ends
 * the attempt. */
static bool try_mutex(struct lock_attempt *attempt, pthread_mutex_t *mutex, struct call_type *type)
{
    if (can_try(mutex) && REAL(pthread_mutex_trylock)(mutex) == 0) {
        lock_end(attempt, true, 0);
        return true;
    }
    if (can_try(mutex) || is_held_by_another(mutex))
        lock_contended(attempt, type, mutex->__data.__owner);
    return false;
}

/* A try must not succeed where the real call would have refused its arguments. */
static bool is_valid_deadline(clockid_t clock, const struct timespec *volatile deadline)
{
    return (clock == CLOCK_REALTIME || clock == CLOCK_MONOTONIC) && deadline &&
           deadline->tv_nsec >= 0 && deadline->tv_nsec < NS_PER_SECOND;
}

#define POSIX_END(result) lock_end(&attempt, (result) == 0 || (result) == EOWNERDEAD, result)
#define C11_END(result) \
    lock_end(&attempt, (result) == thrd_success, (result) == thrd_timedout ? ETIMEDOUT : 0)

/* The body of a blocking lock call. `try` takes the lock, or reports that it is contended. */
#define ACQUIRE(name, arguments, valid, try, end)            \
    {                                                        \
        struct lock_attempt attempt;                         \
        const struct unwind_origin *origin = CALLER;         \
        if (!(valid) || !lock_begin(&attempt, lock, origin)) \
            return REAL(name) arguments;                     \
        if (try(&attempt, (void *)lock, LOCK_TYPE(#name)))   \
            return 0;                                        \
        int result = REAL(name) arguments;                   \
        end(result);                                         \
        return result;                                       \
    }

#define TRY(name, type, end)                         \
    HOOK int name(type *lock)                        \
    {                                                \
        struct lock_attempt attempt;                 \
        const struct unwind_origin *origin = CALLER; \
        if (!lock_begin(&attempt, lock, origin))     \
            return REAL(name)(lock);                 \
        int result = REAL(name)(lock);               \
        end(result);                                 \
        return result;                               \
    }

#define IS_MUTEX(lock) _Generic(lock, pthread_mutex_t * : true, default : false)

#define UNLOCK(name, type)                                                                        \
    static NOINLINE int name##_slowly(type *lock)                                                 \
    {                                                                                             \
        if (!lock_pop_quiet(lock, IS_MUTEX(lock)))                                                \
            lock_releasing(lock, CALLER);                                                         \
        return (name##_real = REAL(name))(lock);                                                  \
    }                                                                                             \
    HOOK int name(type *lock)                                                                     \
    {                                                                                             \
        return LIKELY(name##_real && lock_pop_quiet(lock, IS_MUTEX(lock))) ? name##_real(lock)    \
                                                                           : name##_slowly(lock); \
    }
#define RELEASE(name, type)            \
    static int (*name##_real)(type *); \
    UNLOCK(name, type)

/* ---- Mutexes ---- */

/* Whether the real functions are libc's own, and not another preloaded library's. */
static enum { LIBC_UNKNOWN, LIBC_NEXT, LIBC_BEHIND_ANOTHER } libc_place;

static COLD void find_libc(void)
{
    const struct link_map *owner = NULL;
    real_find("pthread_mutex_lock", NULL, &owner);
    libc_place = owner && real_find_in(owner, "gnu_get_libc_version", NULL) ? LIBC_NEXT
                                                                            : LIBC_BEHIND_ANOTHER;
}

static NOINLINE int mutex_lock_slowly(pthread_mutex_t *lock)
{
    if (UNLIKELY(libc_place == LIBC_UNKNOWN))
        find_libc();
    ACQUIRE(pthread_mutex_lock, (lock), true, try_mutex, POSIX_END)
}

/* What glibc does to a free default mutex, whose fields are part of its ABI. Its trylock would cost
 * half as much again as its lock, and twice as much in a program without threads. */
static ALWAYS_INLINE bool take_default_mutex(pthread_mutex_t *lock)
{
    int unlocked = 0;
    if (!single_threaded()) {
        if (!__atomic_compare_exchange_n(&lock->__data.__lock, &unlocked, 1, false,
                                         __ATOMIC_ACQUIRE, __ATOMIC_RELAXED))
            return false;
    } else if (LIKELY(!lock->__data.__lock)) {
        lock->__data.__lock = 1;
    } else {
        return false;
    }
    lock->__data.__owner = current->tid;
    lock->__data.__nusers++;
    return true;
}

static NOINLINE int mutex_lock_by_trying(pthread_mutex_t *lock, struct held_locks *held)
{
    if (libc_place == LIBC_UNKNOWN || !can_try(lock) || REAL(pthread_mutex_trylock)(lock) != 0)
        return mutex_lock_slowly(lock);
    lock_push(held, lock, RETURN_ADDRESS, 0);
    return 0;
}

HOOK int pthread_mutex_lock(pthread_mutex_t *lock)
{
    struct held_locks *held = lock_quiet_list(lock);
    if (UNLIKELY(!held))
        return mutex_lock_slowly(lock);
    if (UNLIKELY((lock->__data.__kind & ~NO_ELISION) || libc_place != LIBC_NEXT))
        return mutex_lock_by_trying(lock, held);
    if (UNLIKELY(!take_default_mutex(lock)))
        return mutex_lock_slowly(lock);
    lock_push(held, lock, RETURN_ADDRESS, 0);
    return 0;
}

#define DEADLINE const struct timespec *deadline
#define TIMED(name, type, try, end)     \
    HOOK int name(type *lock, DEADLINE) \
        ACQUIRE(name, (lock, deadline), is_valid_deadline(CLOCK_REALTIME, deadline), try, end)
#define CLOCKED(name, type, try)                         \
    HOOK int name(type *lock, clockid_t clock, DEADLINE) \
        ACQUIRE(name, (lock, clock, deadline), is_valid_deadline(clock, deadline), try, POSIX_END)
#define PLAIN(name, type, try, end) HOOK int name(type *lock) ACQUIRE(name, (lock), true, try, end)

TIMED(pthread_mutex_timedlock, pthread_mutex_t, try_mutex, POSIX_END)
CLOCKED(pthread_mutex_clocklock, pthread_mutex_t, try_mutex)
TRY(pthread_mutex_trylock, pthread_mutex_t, POSIX_END)
RELEASE(pthread_mutex_unlock, pthread_mutex_t)

_Static_assert(thrd_success == 0, "ACQUIRE returns 0 for success");
PLAIN(mtx_lock, mtx_t, try_mutex, C11_END)
TIMED(mtx_timedlock, mtx_t, try_mutex, C11_END)
TRY(mtx_trylock, mtx_t, C11_END)
RELEASE(mtx_unlock, mtx_t)

/* ---- Rwlocks and spin locks ---- */

static bool after_try(struct lock_attempt *attempt, int result, struct call_type *type, int owner)
{
    if (result == 0)
        lock_end(attempt, true, 0);
    else if (result == EBUSY)
        lock_contended(attempt, type, owner);
    return result == 0;
}

static bool try_read(struct lock_attempt *attempt, pthread_rwlock_t *lock, struct call_type *type)
{
    int result = REAL(pthread_rwlock_tryrdlock)(lock);
    return after_try(attempt, result, type, lock->__data.__cur_writer);
}

static bool try_write(struct lock_attempt *attempt, pthread_rwlock_t *lock, struct call_type *type)
{
    int result = REAL(pthread_rwlock_trywrlock)(lock);
    return after_try(attempt, result, type, lock->__data.__cur_writer);
}

static bool try_spin(struct lock_attempt *attempt, pthread_spinlock_t *lock, struct call_type *type)
{
    return after_try(attempt, REAL(pthread_spin_trylock)(lock), type, 0);
}

PLAIN(pthread_rwlock_rdlock, pthread_rwlock_t, try_read, POSIX_END)
TIMED(pthread_rwlock_timedrdlock, pthread_rwlock_t, try_read, POSIX_END)
CLOCKED(pthread_rwlock_clockrdlock, pthread_rwlock_t, try_read)
TRY(pthread_rwlock_tryrdlock, pthread_rwlock_t, POSIX_END)
PLAIN(pthread_rwlock_wrlock, pthread_rwlock_t, try_write, POSIX_END)
TIMED(pthread_rwlock_timedwrlock, pthread_rwlock_t, try_write, POSIX_END)
CLOCKED(pthread_rwlock_clockwrlock, pthread_rwlock_t, try_write)
TRY(pthread_rwlock_trywrlock, pthread_rwlock_t, POSIX_END)
RELEASE(pthread_rwlock_unlock, pthread_rwlock_t)

PLAIN(pthread_spin_lock, pthread_spinlock_t, try_spin, POSIX_END)
TRY(pthread_spin_trylock, pthread_spinlock_t, POSIX_END)
RELEASE(pthread_spin_unlock, pthread_spinlock_t)
