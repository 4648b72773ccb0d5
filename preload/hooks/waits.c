/* Calls that wait for another thread, a message, a descriptor, a signal or the clock. */
#include <mqueue.h>
#include <poll.h>
#include <semaphore.h>
#include <sys/epoll.h>
#include <sys/msg.h>
#include <sys/select.h>
#include <sys/sem.h>
#include <termios.h>
#include <threads.h>
#include <unistd.h>

#include "preload/calls/waits.h"
#include "preload/hooks/hook.h"
#include "preload/io/descriptors.h"
#include "preload/io/polled.h"
#include "preload/life/joinable.h"
#include "preload/sync/signalling.h"

/* How a call reports failure. */
#define IN_ERRNO (result < 0 ? errno : 0)
#define IN_RESULT (result > 0 ? result : 0)

#define TYPE_OF(label, traits) CALL_TYPE_WITH(label, WAIT, OTHER, traits)
#define WAITING(label, traits, object) \
    struct call call;                  \
    wait_begin(&call, TYPE_OF(label, traits), object, CALLER)
#define WAIT_WITH(type, name, traits, object, error, ...) \
    WRAP(type, name, __VA_ARGS__, WAITING(#name, traits, object), wait_end(&call, error))
#define WAIT(name, ...) WAIT_WITH(int, name, 0, __VA_ARGS__)
/* One that somebody else ends, who leaves no stamp. */
#define WAIT_FOR_PEER(type, name, traits, ...) \
    WRAP(type, name, __VA_ARGS__, WAITING(#name, traits, NULL), wait_end_woken(&call, IN_ERRNO, 0))
#define WAIT_FOR_SIGNAL(name, traits, error, ...) \
    WRAP(int, name, __VA_ARGS__, WAITING(#name, traits, NULL), wait_end_signal(&call, error))

#define DEADLINE const struct timespec *deadline
#define SIGNALS const sigset_t *set

/* ---- Semaphores, barriers and joins ---- */

/* Python makes every lock of a semaphore, and most are free. The value is the low half of the first
 * word; a sanitizer would take a call of sem_getvalue for the program's own. */
static bool is_available(const sem_t *semaphore)
{
    return (uint32_t)__atomic_load_n(&semaphore->__align, __ATOMIC_RELAXED) > 0;
}

#define SEMAPHORE(name, traits, ...)                                                  \
    WRAP(int, name, __VA_ARGS__, struct call call; call.thread = NULL;                \
         if (!is_available(semaphore))                                                \
             signalling_wait_begin(&call, TYPE_OF(#name, traits), semaphore, CALLER), \
         signalling_wait_end(&call, semaphore, IN_ERRNO))
#define STEPS int id, struct sembuf *steps, size_t count

SEMAPHORE(sem_wait, TRAIT_AWAITS_SIGNAL | TRAIT_AWAITS_POST, (sem_t * semaphore), (semaphore))
SEMAPHORE(sem_timedwait, TRAIT_TIMED, (sem_t * semaphore, DEADLINE), (semaphore, deadline))
SEMAPHORE(sem_clockwait, TRAIT_TIMED, (sem_t * semaphore, clockid_t clock, DEADLINE),
          (semaphore, clock, deadline))
WAIT_FOR_PEER(int, semop, 0, (STEPS), (id, steps, count))
WAIT_FOR_PEER(int, semtimedop, TRAIT_TIMED, (STEPS, DEADLINE), (id, steps, count, deadline))
SIGNALLING(sem_post, sem_t)

/* Any arrival may be the last. */
HOOK int pthread_barrier_wait(pthread_barrier_t *barrier)
{
    WAITING("pthread_barrier_wait", TRAIT_AWAITS_SIGNAL, barrier);
    wake_announce(signalling_key(barrier));
    int result = REAL(pthread_barrier_wait)(barrier);
    wait_end_woken(&call, IN_RESULT, signalling_key(barrier));
    return result;
}

#define JOIN(name, traits, error, ...)                                        \
    WRAP_REAL(int, name, REAL_OR_ENOSYS(name), __VA_ARGS__, struct call call; \
              wait_begin_join(&call, TYPE_OF(#name, traits), thread, CALLER), \
              wait_end_join(&call, error);                                    \
              if (result == 0) joinable_note_reaped(thread))
#define THREAD pthread_t thread, void **value

JOIN(pthread_join, 0, IN_RESULT, (THREAD), (thread, value))
JOIN(pthread_timedjoin_np, TRAIT_TIMED, IN_RESULT, (THREAD, DEADLINE), (thread, value, deadline))
JOIN(pthread_clockjoin_np, TRAIT_TIMED, IN_RESULT, (THREAD, clockid_t clock, DEADLINE),
     (thread, value, clock, deadline))
JOIN(thrd_join, 0, 0, (thrd_t thread, int *value), (thread, value))

/* ---- Message queues ---- */

#define OUTGOING mqd_t queue, const char *text, size_t bytes, unsigned priority
#define INCOMING mqd_t queue, char *text, size_t bytes, unsigned *priority

WAIT_FOR_PEER(int, msgsnd, 0, (int id, const void *message, size_t bytes, int flags),
              (id, message, bytes, flags))
WAIT_FOR_PEER(ssize_t, msgrcv, 0, (int id, void *message, size_t bytes, long kind, int flags),
              (id, message, bytes, kind, flags))
WAIT_FOR_PEER(int, mq_send, 0, (OUTGOING), (queue, text, bytes, priority))
WAIT_FOR_PEER(int, mq_timedsend, TRAIT_TIMED, (OUTGOING, DEADLINE),
              (queue, text, bytes, priority, deadline))
WAIT_FOR_PEER(ssize_t, mq_receive, 0, (INCOMING), (queue, text, bytes, priority))
WAIT_FOR_PEER(ssize_t, mq_timedreceive, TRAIT_TIMED, (INCOMING, DEADLINE),
              (queue, text, bytes, priority, deadline))

/* ---- Sleeps and signals ---- */

#define DELAY const struct timespec *delay, struct timespec *left

WAIT(nanosleep, NULL, IN_ERRNO, (DELAY), (delay, left))
WAIT(clock_nanosleep, NULL, IN_RESULT, (clockid_t clock, int flags, DELAY),
     (clock, flags, delay, left))
WAIT(thrd_sleep, NULL, result == -1 ? EINTR : 0, (DELAY), (delay, left))
WAIT(usleep, NULL, IN_ERRNO, (useconds_t us), (us))
WRAP(unsigned, sleep, (unsigned seconds), (seconds), WAITING("sleep", 0, NULL),
     wait_end(&call, result ? EINTR : 0))
WAIT_FOR_SIGNAL(pause, 0, 0, (void), ())
WAIT_FOR_SIGNAL(sigsuspend, 0, 0, (SIGNALS), (set))
WAIT_FOR_SIGNAL(sigwait, 0, IN_RESULT, (SIGNALS, int *number), (set, number))
WAIT_FOR_SIGNAL(sigwaitinfo, 0, IN_ERRNO, (SIGNALS, siginfo_t *info), (set, info))
WAIT_FOR_SIGNAL(sigtimedwait, TRAIT_TIMED, IN_ERRNO, (SIGNALS, siginfo_t *info, DEADLINE),
                (set, info, deadline))

/* ---- Descriptors ---- */

#define POLLED struct pollfd *fds, nfds_t count
#define SETS int count, fd_set *in, fd_set *out, fd_set *odd
#define EVENTS int fd, struct epoll_event *events, int count
#define POLL(name, label, note_uses, ...)                  \
    WRAP(int, name, __VA_ARGS__, struct call call;         \
         wait_begin_poll(&call, WAIT_TYPE(label), CALLER); \
         note_uses, wait_end_poll(&call, result))
#define IN_LIST polled_note_list(&call, fds, count)
#define IN_SETS polled_note_sets(&call, in, out, count)

POLL(poll, "poll", IN_LIST, (POLLED, int ms), (fds, count, ms))
POLL(__poll_chk, "poll", IN_LIST, (POLLED, int ms, size_t room), (fds, count, ms, room))
POLL(ppoll, "ppoll", IN_LIST, (POLLED, DEADLINE, SIGNALS), (fds, count, deadline, set))
POLL(__ppoll_chk, "ppoll", IN_LIST, (POLLED, DEADLINE, SIGNALS, size_t room),
     (fds, count, deadline, set, room))
POLL(select, "select", IN_SETS, (SETS, struct timeval *limit), (count, in, out, odd, limit))
POLL(pselect, "pselect", IN_SETS, (SETS, DEADLINE, SIGNALS), (count, in, out, odd, deadline, set))
POLL(epoll_wait, "epoll_wait", , (EVENTS, int ms), (fd, events, count, ms))
POLL(epoll_pwait, "epoll_pwait", , (EVENTS, int ms, SIGNALS), (fd, events, count, ms, set))
POLL(epoll_pwait2, "epoll_pwait2", , (EVENTS, DEADLINE, SIGNALS),
     (fd, events, count, deadline, set))
WRAP(int, epoll_ctl, (int set, int change, int fd, struct epoll_event *event),
     (set, change, fd, event), ,
     if (result == 0) descriptors_note_watch(fd, change != EPOLL_CTL_DEL))
WAIT(tcdrain, NULL, IN_ERRNO, (int fd), (fd))
