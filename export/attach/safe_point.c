#include "export/attach/safe_point.h"

#include <linux/futex.h>
#include <signal.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "export/proc/files.h"
#include "export/proc/probe.h"

enum {
    ROUNDS = 2000,
    ROUND_GAP_US = 1000,
    THREADS_PER_ROUND = 16,
    MAX_FRAMES = 512,
    STARTING_FRAMES = 2, /* of libc, below a thread's own first function */
    EPOLL_PWAIT2 = 441,
    IO_URING_ENTER = 426,
};

/* glibc waits for each of its locks, and for a mutex, with the value 2. An allocator in the
 * executable may use any. */
static bool may_wait_for_lock(const struct target *target, struct system_call call)
{
    int operation = (int)call.arguments[1] & FUTEX_CMD_MASK;
    return operation != FUTEX_WAIT_BITSET &&
           (operation != FUTEX_WAIT || (uint32_t)call.arguments[2] == 2 || target->has_own_malloc);
}

static enum disturbance disturbance_of(const struct target *target, struct system_call call)
{
    switch (call.number) {
    case CALL_RUNS:
        return DISTURBS_BY_CHANCE;
#ifdef __x86_64__
    case SYS_poll:
    case SYS_select:
    case SYS_pause:
#endif
    case SYS_ppoll:
    case SYS_pselect6:
    case SYS_nanosleep:
    case SYS_clock_nanosleep:
    case SYS_restart_syscall:
    case SYS_rt_sigsuspend:
    case SYS_wait4:
    case SYS_waitid:
    case SYS_msgrcv:
    case SYS_mq_timedreceive:
    case SYS_flock:
    case SYS_fcntl:
        return DISTURBS_NOTHING;
    case SYS_futex:
        return may_wait_for_lock(target, call) ? DISTURBS_RESULT : DISTURBS_NOTHING;
    case SYS_recvfrom:
        return call.arguments[3] & MSG_WAITALL ? DISTURBS_RESULT : DISTURBS_TIMEOUT;
    case SYS_recvmsg:
        return call.arguments[2] & MSG_WAITALL ? DISTURBS_RESULT : DISTURBS_TIMEOUT;
#ifdef __x86_64__
    case SYS_epoll_wait:
#endif
    case SYS_epoll_pwait:
    case EPOLL_PWAIT2:
    case IO_URING_ENTER:
    case SYS_read:
    case SYS_readv:
    case SYS_accept:
    case SYS_accept4:
    case SYS_rt_sigtimedwait:
    case SYS_semop:
    case SYS_semtimedop:
        return DISTURBS_TIMEOUT;
    default:
        return DISTURBS_RESULT;
    }
}

static bool drops_sigchld_among_threads(pid_t tid)
{
    struct thread_status status;
    return status_read(tid, &status) && status.threads > 1 &&
           !(status.caught_signals >> (SIGCHLD - 1) & 1);
}

bool safe_point_may_wake_others(pid_t tid)
{
    char name[48], children[8];
    snprintf(name, sizeof name, "task/%d/children", tid);
    return proc_read(tid, name, children, sizeof children) && drops_sigchld_among_threads(tid);
}

/* A thread that has just reaped its last child may be about to start the next, and so may any that
 * runs in a process which has had children. */
static bool is_allowed(const struct target *target, pid_t tid, enum disturbance allowed)
{
    struct system_call call = status_call(tid);
    if (disturbance_of(target, call) > allowed)
        return false;
    bool may_fork = call.number == SYS_wait4 || call.number == SYS_waitid ||
                    (call.number == CALL_RUNS && probe_has_reaped(tid));
    return allowed >= DISTURBS_OTHERS ||
           !(may_fork ? drops_sigchld_among_threads(tid) : safe_point_may_wake_others(tid));
}

void safe_point_offer_threads(const struct target *target,
                              enum answer (*take)(pid_t tid, enum disturbance allowed,
                                                  void *context),
                              void *context)
{
    static const int last_rounds[] = {[DISTURBS_NOTHING] = 0,
                                      [DISTURBS_TIMEOUT] = 50,
                                      [DISTURBS_BY_CHANCE] = 500,
                                      [DISTURBS_OTHERS] = ROUNDS};
    enum disturbance allowed = DISTURBS_NOTHING;
    enum answer answer = ANSWER_NOT_HERE;
    for (int round = 0, vain_rounds = 0;
         round < ROUNDS && answer != ANSWER_TAKEN && target_lives(target);) {
        allowed += vain_rounds > last_rounds[allowed];
        proc_list threads = proc_threads(target->pid);
        if (round > 1)
            usleep(ROUND_GAP_US);
        answer = ANSWER_NOT_HERE;
        for (size_t i = 0; i < threads.count && answer == ANSWER_NOT_HERE; i++)
            if (is_allowed(target, threads.items[i], allowed))
                answer = take(threads.items[i], allowed, context);
        int length = 1 + (int)(threads.count / THREADS_PER_ROUND); /* a long one counts for more */
        round += length;
        vain_rounds += answer == ANSWER_NOT_HERE ? length : 0;
        VEC_FREE(&threads);
    }
}

/* A safe stack has, from the inside: perhaps a call of libc, then the program's own frames, and
 * last those that started the thread. Any other frame of libc means a callback, such as a handler
 * of fork or exit. */
struct walk {
    const struct target *target;
    unsigned frames, inner_libc, own, outer_libc, last_own;
    bool is_unsafe;
};

static int take_frame(Dwfl_Frame *frame, void *context)
{
    struct walk *walk = context;
    Dwarf_Addr pc;
    bool is_interrupted;
    if (!dwfl_frame_pc(frame, &pc, &is_interrupted))
        return DWARF_CB_ABORT;
    enum module_role role = target_role_at(walk->target, pc - !is_interrupted);
    if (role == ROLE_LIBC)
        ++*(walk->own ? &walk->outer_libc : &walk->inner_libc);
    else if (role == ROLE_PROGRAM)
        ++*(walk->outer_libc ? &walk->last_own : &walk->own);
    walk->is_unsafe = role == ROLE_LOADER || role == ROLE_ALLOCATOR ||
                      (walk->frames ? is_interrupted : role == ROLE_LIBTRACE) ||
                      walk->outer_libc > STARTING_FRAMES || walk->last_own > 1;
    return walk->is_unsafe || ++walk->frames == MAX_FRAMES ? DWARF_CB_ABORT : DWARF_CB_OK;
}

/* The allocator makes none of these, but for a read of a small file, far inside libc. */
static bool is_in_harmless_call(const struct target *target, const struct stopped *stopped,
                                const struct walk *walk)
{
    long number = stopped->call.number;
    if (number == SYS_read && !stopped->was_blocked)
        return walk->inner_libc == 1 && !target->has_own_malloc;
    return number == SYS_write || number == SYS_writev || number == SYS_sendto ||
           number == SYS_sendmsg || disturbance_of(target, stopped->call) <= DISTURBS_TIMEOUT;
}

bool safe_point_holds(const struct target *target, const struct stopped *stopped)
{
    struct walk walk = {.target = target};
    dwfl_getthread_frames(target->dwfl, stopped->tid, take_frame, &walk);
    return walk.frames && !walk.is_unsafe &&
           (is_in_harmless_call(target, stopped, &walk) ||
            (!walk.inner_libc && !target->has_own_malloc));
}
