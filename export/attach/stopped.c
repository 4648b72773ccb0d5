#include "export/attach/stopped.h"

#include <errno.h>

#ifdef __x86_64__

#include <elf.h>
#include <signal.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    RED_ZONE_BYTES = 128,
    DIRECTION_FLAG = 0x400,
    /* The kernel's own errnos, for a call that is to start again. This one does so unless a handler
     * runs first. */
    RESTART_FIRST = 512,
    RESTART_WITHOUT_HANDLER = 514,
    RESTART_LAST = 516,
    GET_RSEQ_CONFIGURATION = 0x420f,
    SAMPLE_SIGNAL = 33, /* of --cpu, and of libc's setuid */
    LOOK_NS = 100000000,
    DEADLOCK_LOOKS = 50,
};

#define SIGNAL_BIT(number) (1ull << ((number)-1))

/* A fault while its signal is blocked would reset the program's handler. */
static const uint64_t FAULTS = SIGNAL_BIT(SIGSEGV) | SIGNAL_BIT(SIGBUS) | SIGNAL_BIT(SIGILL) |
                               SIGNAL_BIT(SIGFPE) | SIGNAL_BIT(SIGTRAP) | SIGNAL_BIT(SIGSYS);

static long trace(int request, const struct stopped *stopped, uintptr_t address, const void *data)
{
    return syscall(SYS_ptrace, request, stopped->tid, address, data);
}

/* Returns the status of its next stop, or 0 if it is gone. With `may_give_up`, it stops a thread
 * that has waited for a lock for seconds, and returns -1. */
static int await_stop(struct stopped *stopped, bool may_give_up)
{
    sigset_t child;
    sigemptyset(&child);
    sigaddset(&child, SIGCHLD);
    for (int status, looks = 0;;) {
        pid_t found = waitpid(stopped->tid, &status, __WALL | WNOHANG);
        if (found > 0 && WIFSTOPPED(status))
            return looks >= DEADLOCK_LOOKS ? -1 : status;
        if (!found && sigtimedwait(&child, NULL, &(struct timespec){0, LOOK_NS}) > 0)
            continue;
        /* The end of a first thread is not reported while others live. */
        struct thread_status now;
        if (found || !status_read(stopped->tid, &now) || now.state == 'Z') {
            waitpid(stopped->tid, &status, __WALL | WNOHANG);
            stopped->state = THREAD_GONE;
            return 0;
        }
        if (may_give_up && looks < DEADLOCK_LOOKS) {
            looks = status_call(stopped->tid).number == SYS_futex ? looks + 1 : 0;
            if (looks == DEADLOCK_LOOKS)
                trace(PTRACE_INTERRUPT, stopped, 0, NULL);
        }
    }
}

/* Some calls, such as epoll_wait, fail with EINTR for a mere stop. */
static void note_place(struct stopped *stopped)
{
    struct user_regs_struct *registers = &stopped->registers;
    long number = (long)registers->orig_rax;
    if (number >= 0 && number != SYS_close && (long)registers->rax == -EINTR) {
        registers->rax = -RESTART_WITHOUT_HANDLER;
        trace(PTRACE_SETREGS, stopped, 0, registers);
    }
    stopped->call = (struct system_call){number < 0 ? CALL_NONE : number,
                                         {registers->rdi, registers->rsi, registers->rdx,
                                          registers->r10, registers->r8, registers->r9}};
    stopped->was_blocked =
        number >= 0 && -registers->rax >= RESTART_FIRST && -registers->rax <= RESTART_LAST;
    stopped->pc = registers->rip;
    stopped->stack = registers->rsp - RED_ZONE_BYTES;
}

int stopped_catch(struct stopped *stopped, pid_t tid, int memory)
{
    *stopped = (struct stopped){.tid = tid, .memory = memory};
    if (trace(PTRACE_SEIZE, stopped, 0, NULL) != 0)
        return errno;
    trace(PTRACE_INTERRUPT, stopped, 0, NULL);
    int status = await_stop(stopped, false);
    if (!status)
        return ESRCH;
    bool is_event = status >> 16 == PTRACE_EVENT_STOP;
    bool is_ours = is_event && WSTOPSIG(status) == SIGTRAP;
    bool is_known = trace(PTRACE_GETREGS, stopped, 0, &stopped->registers) == 0;
    if (is_known && (is_ours || !is_event))
        note_place(stopped);
    if (is_known && is_ours)
        return 0;
    trace(PTRACE_DETACH, stopped, 0, (void *)(uintptr_t)(is_event ? 0 : WSTOPSIG(status)));
    return EAGAIN;
}

bool stopped_in_sequence(const struct stopped *stopped)
{
    uint64_t configuration[3] = {0}, section = 0;
    struct {
        uint64_t flags, start, bytes;
    } bounds;
    trace(GET_RSEQ_CONFIGURATION, stopped, sizeof configuration, configuration);
    if (*configuration)
        (void)!pread(stopped->memory, &section, sizeof section, (off_t)*configuration + 8);
    return section && pread(stopped->memory, &bounds, sizeof bounds, (off_t)section) > 0 &&
           stopped->pc - bounds.start < bounds.bytes;
}

/* A processor without XSAVE has only the older set. */
static long move_vectors(struct stopped *stopped, int request)
{
    struct iovec vectors = {stopped->vectors, stopped->vector_bytes};
    long result = trace(request, stopped, NT_X86_XSTATE, &vectors);
    if (result != 0 && (errno == ENODEV || errno == EINVAL))
        result = trace(request, stopped, NT_PRFPREG, &vectors);
    stopped->vector_bytes = vectors.iov_len;
    return result;
}

/* A CPU sample that stayed pending would interrupt the thread's wait once it goes on. */
static bool borrow(struct stopped *stopped)
{
    uint64_t blocked = ~(FAULTS | SIGNAL_BIT(SAMPLE_SIGNAL));
    stopped->vector_bytes = sizeof stopped->vectors;
    if (move_vectors(stopped, PTRACE_GETREGSET) != 0 ||
        stopped->vector_bytes == sizeof stopped->vectors ||
        trace(PTRACE_GETSIGMASK, stopped, sizeof blocked, &stopped->mask) != 0)
        return false;
    blocked |= stopped->mask & SIGNAL_BIT(SAMPLE_SIGNAL);
    if (trace(PTRACE_SETSIGMASK, stopped, sizeof blocked, &blocked) != 0)
        return false;
    stopped->state = THREAD_BORROWED;
    return true;
}

/* The function returns to address 0. That fault stops the thread once, where tracing its system
 * calls would stop it hundreds of times. A signal that somebody sends meanwhile is held back. */
static bool run_to_fault(struct stopped *stopped)
{
    uintptr_t passed_signal = 0;
    for (bool may_give_up = true;;) {
        trace(PTRACE_CONT, stopped, 0, (void *)passed_signal);
        passed_signal = 0;
        int status = await_stop(stopped, may_give_up);
        siginfo_t info = {0};
        if (status <= 0)
            return status;
        if (status >> 16 == PTRACE_EVENT_STOP) {
            /* While the process is stopped, so is whoever holds a lock that the call needs. */
            may_give_up &= WSTOPSIG(status) == SIGTRAP;
            continue;
        }
        trace(PTRACE_GETSIGINFO, stopped, 0, &info);
        if (info.si_code > 0 && FAULTS & SIGNAL_BIT(WSTOPSIG(status)))
            return true;
        if (WSTOPSIG(status) != SAMPLE_SIGNAL)
            stopped->held_signals |= SIGNAL_BIT(WSTOPSIG(status));
        else if (info.si_code != SI_TIMER) /* a sample here would be of our own work */
            passed_signal = SAMPLE_SIGNAL;
    }
}

bool stopped_call(struct stopped *stopped, uint64_t function, const uint64_t arguments[7],
                  uint64_t *result)
{
    if (stopped->state == THREAD_GONE || (stopped->state == THREAD_AS_FOUND && !borrow(stopped)))
        return false;
    const uint64_t frame[] = {0, arguments[6]};
    struct user_regs_struct registers = stopped->registers;
    registers.rsp = (stopped->stack & -16) - 16 - sizeof *frame;
    registers.rip = function;
    registers.orig_rax = -1;
    registers.rax = 0;
    registers.eflags &= ~DIRECTION_FLAG;
    registers.rdi = arguments[0], registers.rsi = arguments[1], registers.rdx = arguments[2];
    registers.rcx = arguments[3], registers.r8 = arguments[4], registers.r9 = arguments[5];
    if (pwrite(stopped->memory, frame, sizeof frame, (off_t)registers.rsp) != sizeof frame ||
        trace(PTRACE_SETREGS, stopped, 0, &registers) != 0 || !run_to_fault(stopped) ||
        trace(PTRACE_GETREGS, stopped, 0, &registers) != 0)
        return false;
    *result = registers.rax;
    return !registers.rip;
}

void stopped_release(struct stopped *stopped)
{
    if (stopped->state == THREAD_BORROWED) {
        move_vectors(stopped, PTRACE_SETREGSET);
        trace(PTRACE_SETREGS, stopped, 0, &stopped->registers);
        trace(PTRACE_SETSIGMASK, stopped, sizeof stopped->mask, &stopped->mask);
    }
    /* Only one that has been killed cannot be let go. Its parent learns of that after us. */
    if (stopped->state != THREAD_GONE && trace(PTRACE_DETACH, stopped, 0, NULL) != 0)
        await_stop(stopped, false);
    for (int number = 1; number < NSIG && stopped->state != THREAD_GONE; number++)
        if (stopped->held_signals & SIGNAL_BIT(number))
            syscall(SYS_tkill, stopped->tid, number);
}

#else

int stopped_catch(struct stopped *stopped, pid_t tid, int memory)
{
    (void)stopped, (void)tid, (void)memory;
    return ENOSYS;
}

bool stopped_in_sequence(const struct stopped *stopped)
{
    return stopped;
}

bool stopped_call(struct stopped *stopped, uint64_t function, const uint64_t arguments[7],
                  uint64_t *result)
{
    (void)stopped, (void)function, (void)arguments;
    *result = 0;
    return false;
}

void stopped_release(struct stopped *stopped)
{
    (void)stopped;
}

#endif
