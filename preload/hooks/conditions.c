/* Condition variables, which let go of their mutex for the while. */
#include <threads.h>

#include "preload/hooks/hook.h"
#include "preload/sync/gil.h"
#include "preload/sync/locks.h"
#include "preload/sync/signalling.h"

#define ENDLESS(label) CALL_TYPE_WITH(label, WAIT, OTHER, TRAIT_AWAITS_SIGNAL)
#define TIMED(label) CALL_TYPE_WITH(label, WAIT, OTHER, TRAIT_TIMED)

struct condition_wait {
    struct call call;
    const void *condition;
    struct held_lock released;
    const struct unwind_origin *origin;
};

static ALWAYS_INLINE void begin(struct condition_wait *wait, struct call_type *type,
                                const void *condition, const void *mutex,
                                const struct unwind_origin *origin)
{
    wait->origin = origin;
    wait->released = lock_releasing(mutex, origin);
    wait->condition = condition;
    signalling_wait_begin(&wait->call, type, condition, origin);
}

/* Returns `error`, which is an errno or 0. */
static ALWAYS_INLINE int end(struct condition_wait *wait, int error)
{
    signalling_wait_end(&wait->call, wait->condition, error);
    lock_hold_again(wait->released, wait->call.thread ? wait->call.event.stack : 0, wait->origin);
    return error;
}

static int end_c11(struct condition_wait *wait, int result)
{
    end(wait, result == thrd_timedout ? ETIMEDOUT : 0);
    return result;
}

static ALWAYS_INLINE int plain_wait(__typeof__(&pthread_cond_wait) real, pthread_cond_t *condition,
                                    pthread_mutex_t *mutex, const struct unwind_origin *origin)
{
    struct condition_wait wait;
    /* A thread that was made to give up the GIL waits until another has taken it. */
    begin(&wait,
          gil_owns(condition)
              ? CALL_TYPE_WITH("drop_gil", WAIT, OTHER, TRAIT_AWAITS_SIGNAL | TRAIT_HANDS_OVER)
              : ENDLESS("pthread_cond_wait"),
          condition, mutex, origin);
    return end(&wait, real(condition, mutex));
}

static NOINLINE int wait_for_gil(struct call *wait, pthread_cond_t *condition,
                                 pthread_mutex_t *mutex, const struct timespec *deadline,
                                 const struct unwind_origin *origin)
{
    struct held_lock released = lock_releasing(mutex, origin);
    int error = REAL(pthread_cond_timedwait)(condition, mutex, deadline);
    gil_wait_end(wait);
    lock_hold_again(released, 0, origin);
    return error;
}

static ALWAYS_INLINE int timed_wait(__typeof__(&pthread_cond_timedwait) real,
                                    pthread_cond_t *condition, pthread_mutex_t *mutex,
                                    const struct timespec *deadline,
                                    const struct unwind_origin *origin)
{
    struct condition_wait wait;
    begin(&wait, TIMED("pthread_cond_timedwait"), condition, mutex, origin);
    return end(&wait, real(condition, mutex, deadline));
}

/* On x86-64, glibc keeps an older, incompatible kind of condition variable. */
#ifdef __x86_64__
HOOK int versioned_cond_wait_old(pthread_cond_t *condition, pthread_mutex_t *mutex)
{
    return plain_wait(REAL_VERSION(pthread_cond_wait, "pthread_cond_wait", "GLIBC_2.2.5"),
                      condition, mutex, CALLER);
}

HOOK int versioned_cond_timedwait_old(pthread_cond_t *condition, pthread_mutex_t *mutex,
                                      const struct timespec *deadline)
{
    return timed_wait(REAL_VERSION(pthread_cond_timedwait, "pthread_cond_timedwait", "GLIBC_2.2.5"),
                      condition, mutex, deadline, CALLER);
}

HOOK int versioned_cond_signal_old(pthread_cond_t *condition)
{
    signalling_announce(condition);
    return REAL_VERSION(pthread_cond_signal, "pthread_cond_signal", "GLIBC_2.2.5")(condition);
}

HOOK int versioned_cond_broadcast_old(pthread_cond_t *condition)
{
    signalling_announce(condition);
    return REAL_VERSION(pthread_cond_broadcast, "pthread_cond_broadcast", "GLIBC_2.2.5")(condition);
}

EXPORT_VERSION(versioned_cond_signal_old, "pthread_cond_signal@GLIBC_2.2.5");
EXPORT_VERSION(pthread_cond_signal, "pthread_cond_signal@@@GLIBC_2.3.2");
EXPORT_VERSION(versioned_cond_broadcast_old, "pthread_cond_broadcast@GLIBC_2.2.5");
EXPORT_VERSION(pthread_cond_broadcast, "pthread_cond_broadcast@@@GLIBC_2.3.2");
EXPORT_VERSION(versioned_cond_wait_old, "pthread_cond_wait@GLIBC_2.2.5");
EXPORT_VERSION(versioned_cond_timedwait_old, "pthread_cond_timedwait@GLIBC_2.2.5");
EXPORT_VERSION(pthread_cond_wait, "pthread_cond_wait@@@GLIBC_2.3.2");
EXPORT_VERSION(pthread_cond_timedwait, "pthread_cond_timedwait@@@GLIBC_2.3.2");
#endif

HOOK int pthread_cond_wait(pthread_cond_t *condition, pthread_mutex_t *mutex)
{
    return plain_wait(REAL(pthread_cond_wait), condition, mutex, CALLER);
}

HOOK int pthread_cond_timedwait(pthread_cond_t *condition, pthread_mutex_t *mutex,
                                const struct timespec *deadline)
{
    const struct unwind_origin *origin = CALLER;
    struct call *wait =
        UNLIKELY(gil_owns(condition)) ? gil_wait_begin(condition, mutex, origin) : NULL;
    return wait ? wait_for_gil(wait, condition, mutex, deadline, origin)
                : timed_wait(REAL(pthread_cond_timedwait), condition, mutex, deadline, origin);
}

static void *_Atomic real_signal;

static NOINLINE int signal_slowly(pthread_cond_t *condition)
{
    if (gil_owns(condition))
        gil_signalling(condition, QUICK_CALLER);
    else
        signalling_announce(condition);
    int (*real)(pthread_cond_t *) = LOAD(&real_signal)
                                        ? LOAD(&real_signal)
                                        : real_resolve(&real_signal, "pthread_cond_signal", NULL);
    return real(condition);
}

/* It needs no stack frame, and both of its calls are tail calls. */
HOOK int pthread_cond_signal(pthread_cond_t *condition)
{
    int (*real)(pthread_cond_t *) = LOAD(&real_signal);
    bool is_plain = real && !gil_owns(condition) && !signalling_may_be_heard(condition);
    return LIKELY(is_plain) ? real(condition) : signal_slowly(condition);
}

SIGNALLING(pthread_cond_broadcast, pthread_cond_t)
SIGNALLING(cnd_signal, cnd_t)
SIGNALLING(cnd_broadcast, cnd_t)

HOOK int pthread_cond_clockwait(pthread_cond_t *condition, pthread_mutex_t *mutex, clockid_t clock,
                                const struct timespec *deadline)
{
    struct condition_wait wait;
    begin(&wait, TIMED("pthread_cond_clockwait"), condition, mutex, CALLER);
    return end(&wait, REAL_OR_ENOSYS(pthread_cond_clockwait)(condition, mutex, clock, deadline));
}

HOOK int cnd_wait(cnd_t *condition, mtx_t *mutex)
{
    struct condition_wait wait;
    begin(&wait, ENDLESS("cnd_wait"), condition, mutex, CALLER);
    return end_c11(&wait, REAL(cnd_wait)(condition, mutex));
}

HOOK int cnd_timedwait(cnd_t *condition, mtx_t *mutex, const struct timespec *deadline)
{
    struct condition_wait wait;
    begin(&wait, TIMED("cnd_timedwait"), condition, mutex, CALLER);
    return end_c11(&wait, REAL(cnd_timedwait)(condition, mutex, deadline));
}
