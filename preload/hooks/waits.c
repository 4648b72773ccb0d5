/* Calls that wait for another thread, a descriptor, a signal or the clock. */
#include <poll.h>
#include <semaphore.h>
#include <sys/epoll.h>
#include <sys/select.h>
#include <sys/sem.h>
#include <threads.h>
#include <unistd.h>

#include "preload/hooks/hook.h"
#include "preload/track/locks.h"
#include "preload/track/waits.h"

/* How a call reports failure. */
#define IN_ERRNO (result < 0 ? errno : 0)
#define IN_RESULT (result > 0 ? result : 0)
#define IN_C11_RESULT (result == thrd_timedout ? ETIMEDOUT : 0)

#define WAITING(label, object) \
    struct call call;          \
    wait_begin(&call, WAIT_TYPE(label), object, CALLER)
#define WAIT_AS(name, label, object, error, ...) \
    WRAP(int, name, __VA_ARGS__, WAITING(label, object), wait_end(&call, error))
#define WAIT(name, ...) WAIT_AS(name, #name, __VA_ARGS__)

#define DEADLINE const struct timespec *deadline
#define SIGNALS const sigset_t *set

/* ---- Condition variables, which let go of their mutex for the while ---- */

#define CONDITION(function, label, real, error, ...)                     \
    WRAP_REAL(int, function, real, __VA_ARGS__,                          \
              struct held_lock released = lock_releasing(mutex, CALLER); \
              WAITING(label, condition),                                 \
              (wait_end(&call, error),                                   \
               lock_hold_again(released, call.thread ? call.event.stack : 0, CALLER)))
#define PAIR pthread_cond_t *condition, pthread_mutex_t *mutex

#define CONDITION_VERSION(suffix, version)                                                        \
    CONDITION(cond_wait_##suffix, "pthread_cond_wait",                                            \
              REAL_VERSION(pthread_cond_wait, "pthread_cond_wait", version), IN_RESULT, (PAIR),   \
              (condition, mutex))                                                                 \
    CONDITION(cond_timedwait_##suffix, "pthread_cond_timedwait",                                  \
              REAL_VERSION(pthread_cond_timedwait, "pthread_cond_timedwait", version), IN_RESULT, \
              (PAIR, DEADLINE), (condition, mutex, deadline))

#ifdef __x86_64__
CONDITION_VERSION(old, "GLIBC_2.2.5")
CONDITION_VERSION(new, "GLIBC_2.3.2")
EXPORT_VERSION(cond_wait_old, "pthread_cond_wait@GLIBC_2.2.5");
EXPORT_VERSION(cond_timedwait_old, "pthread_cond_timedwait@GLIBC_2.2.5");
EXPORT_VERSION(cond_wait_new, "pthread_cond_wait@@GLIBC_2.3.2");
EXPORT_VERSION(cond_timedwait_new, "pthread_cond_timedwait@@GLIBC_2.3.2");
#else
#define cond_wait_only pthread_cond_wait
#define cond_timedwait_only pthread_cond_timedwait
CONDITION_VERSION(only, NULL)
#endif

CONDITION(pthread_cond_clockwait, "pthread_cond_clockwait", REAL(pthread_cond_clockwait), IN_RESULT,
          (PAIR, clockid_t clock, DEADLINE), (condition, mutex, clock, deadline))
CONDITION(cnd_wait, "cnd_wait", REAL(cnd_wait), IN_C11_RESULT, (cnd_t * condition, mtx_t *mutex),
          (condition, mutex))
CONDITION(cnd_timedwait, "cnd_timedwait", REAL(cnd_timedwait), IN_C11_RESULT,
          (cnd_t * condition, mtx_t *mutex, DEADLINE), (condition, mutex, deadline))

/* ---- Semaphores, barriers and joins ---- */

/* Python makes every lock of a semaphore, and most are free. */
static const void *unless_available(sem_t *semaphore)
{
    int value = 0;
    sem_getvalue(semaphore, &value);
    return value > 0 ? NULL : semaphore;
}

#define SEMAPHORE(name, ...)                                                                      \
    WRAP(int, name, __VA_ARGS__, struct call call; call.thread = NULL;                            \
         if (unless_available(semaphore)) wait_begin(&call, WAIT_TYPE(#name), semaphore, CALLER), \
         wait_end(&call, IN_ERRNO))

SEMAPHORE(sem_wait, (sem_t * semaphore), (semaphore))
SEMAPHORE(sem_timedwait, (sem_t * semaphore, DEADLINE), (semaphore, deadline))
SEMAPHORE(sem_clockwait, (sem_t * semaphore, clockid_t clock, DEADLINE),
          (semaphore, clock, deadline))
WAIT(semop, NULL, IN_ERRNO, (int id, struct sembuf *steps, size_t count), (id, steps, count))
WAIT(pthread_barrier_wait, barrier, IN_RESULT, (pthread_barrier_t * barrier), (barrier))

#define JOIN(name, error, ...)                     \
    WRAP(int, name, __VA_ARGS__, struct call call; \
         wait_begin_join(&call, WAIT_TYPE(#name), thread, CALLER), wait_end(&call, error))

JOIN(pthread_join, IN_RESULT, (pthread_t thread, void **value), (thread, value))
JOIN(pthread_timedjoin_np, IN_RESULT, (pthread_t thread, void **value, DEADLINE),
     (thread, value, deadline))
JOIN(pthread_clockjoin_np, IN_RESULT, (pthread_t thread, void **value, clockid_t clock, DEADLINE),
     (thread, value, clock, deadline))
JOIN(thrd_join, IN_C11_RESULT, (thrd_t thread, int *value), (thread, value))

/* ---- Sleeps and signals ---- */

#define DELAY const struct timespec *delay, struct timespec *left

WAIT(nanosleep, NULL, IN_ERRNO, (DELAY), (delay, left))
WAIT(clock_nanosleep, NULL, IN_RESULT, (clockid_t clock, int flags, DELAY),
     (clock, flags, delay, left))
WAIT(thrd_sleep, NULL, result == -1 ? EINTR : 0, (DELAY), (delay, left))
WAIT(usleep, NULL, IN_ERRNO, (useconds_t us), (us))
WRAP(unsigned, sleep, (unsigned seconds), (seconds), WAITING("sleep", NULL),
     wait_end(&call, result ? EINTR : 0))
WAIT(pause, NULL, 0, (void), ())
WAIT(sigsuspend, NULL, 0, (SIGNALS), (set))
WAIT(sigwait, NULL, IN_RESULT, (SIGNALS, int *number), (set, number))
WAIT(sigwaitinfo, NULL, IN_ERRNO, (SIGNALS, siginfo_t *info), (set, info))
WAIT(sigtimedwait, NULL, IN_ERRNO, (SIGNALS, siginfo_t *info, DEADLINE), (set, info, deadline))

/* ---- Descriptors ---- */

#define POLLED struct pollfd *fds, nfds_t count
#define SETS int count, fd_set *in, fd_set *out, fd_set *odd
#define EVENTS int fd, struct epoll_event *events, int count

WAIT(poll, NULL, IN_ERRNO, (POLLED, int ms), (fds, count, ms))
WAIT_AS(__poll_chk, "poll", NULL, IN_ERRNO, (POLLED, int ms, size_t room), (fds, count, ms, room))
WAIT(ppoll, NULL, IN_ERRNO, (POLLED, DEADLINE, SIGNALS), (fds, count, deadline, set))
WAIT_AS(__ppoll_chk, "ppoll", NULL, IN_ERRNO, (POLLED, DEADLINE, SIGNALS, size_t room),
        (fds, count, deadline, set, room))
WAIT(select, NULL, IN_ERRNO, (SETS, struct timeval *limit), (count, in, out, odd, limit))
WAIT(pselect, NULL, IN_ERRNO, (SETS, DEADLINE, SIGNALS), (count, in, out, odd, deadline, set))
WAIT(epoll_wait, NULL, IN_ERRNO, (EVENTS, int ms), (fd, events, count, ms))
WAIT(epoll_pwait, NULL, IN_ERRNO, (EVENTS, int ms, SIGNALS), (fd, events, count, ms, set))
WAIT(epoll_pwait2, NULL, IN_ERRNO, (EVENTS, DEADLINE, SIGNALS), (fd, events, count, deadline, set))
