#include "preload/life/halt.h"

#include <sys/mman.h>

#include "preload/base/private_signal.h"
#include "preload/thread/registry.h"
#include "unwind/raw_syscall.h"

#ifndef MADV_GUARD_REMOVE
#define MADV_GUARD_REMOVE 103
#endif

/* A larger one that is nearly full is about to overflow anyway. */
enum { SMALL_STACK_BYTES = 256 << 10 };

static struct kernel_action libcs_action;
static _Atomic long halting_pid;
static _Atomic bool signal_stacks_are_doubtful;

void halt_note_signal_stack(void)
{
    signal_stacks_are_doubtful = true;
}

static _Noreturn void sleep_for_good(void)
{
    for (_Atomic uint32_t never = 0;;) /* until the process ends, which its exiting thread bounds */
        SYS(futex, &never, FUTEX_WAIT_PRIVATE, 0, NULL);
}

void halt_before_exec(void)
{
    tracer.execs++;
    if (!tracer.is_halting)
        return;
    tracer.execs--;
    signals_block();
    sleep_for_good();
}

void halt_after_exec(void)
{
    tracer.execs--;
}

bool halt_is_needed(void)
{
    for (const struct thread *thread = registry_all(); thread; thread = thread->next)
        if (thread->handle != pthread_self() && !thread->retired_ns)
            return true;
    return false;
}

/* The kernel kills a process whose thread has no room for the frame. */
static void open_guards(uintptr_t around, int pages_above, int pages_below)
{
    uintptr_t page_bytes = sys_page_bytes();
    for (int i = pages_above; i >= -pages_below; i--) {
        uintptr_t page = (around & -page_bytes) + i * page_bytes;
        if (unwind_page_readable(page))
            continue;
        SYS(madvise, page, page_bytes, MADV_GUARD_REMOVE);
        if (SYS(mprotect, page, page_bytes, PROT_READ | PROT_WRITE) == -ENOMEM)
            SYS(mmap, page, page_bytes, PROT_READ | PROT_WRITE,
                MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0);
    }
}

void halt_prepare(void)
{
    char probe;
    if (!unwind_page_readable((uintptr_t)&probe)) /* a sandbox keeps us from telling */
        return;
    for (const struct thread *thread = registry_all(); thread; thread = thread->next) {
        uintptr_t top = (uintptr_t)thread->handle; /* libc keeps it at the top of the stack */
        if (!top || thread->retired_ns || thread == current)
            continue;
        if (thread->stack_bytes && thread->stack_bytes <= SMALL_STACK_BYTES)
            open_guards(top - thread->stack_bytes, 1, 1);
        uint32_t pending = thread->pending_count;
        uintptr_t frame = pending ? thread->pending_frames[(pending - 1) % MAX_PENDING_CALLS] : 0;
        if (frame && thread->stack_bytes && top - frame > thread->stack_bytes) /* a coroutine */
            open_guards(frame, -1, 1);
    }
}

/* The kernel gives a signal for the process to a thread that does not block it, and a stopped one
 * blocks all. So each sends two more, and all are reached without a list of them. */
static void stop_here(int number, siginfo_t *info, void *context)
{
    long pid = halting_pid;
    if (SYS(getpid) != pid) { /* a child that was being forked has inherited this handler */
        if ((uintptr_t)libcs_action.handler > (uintptr_t)SIG_IGN)
            libcs_action.handler(number, info, context);
        return;
    }
    SYS(kill, pid, PRIVATE_SIGNAL);
    SYS(kill, pid, PRIVATE_SIGNAL);
    sleep_for_good();
}

static bool give_up(void)
{
    tracer.is_halting = false;
    return false;
}

bool halt_other_threads(void)
{
    struct kernel_action old;
    uint64_t all = UINT64_MAX;
    long pid = SYS(getpid);
    if (SYS(rt_sigprocmask, SIG_SETMASK, &all, NULL, sizeof all) < 0 || pid < 0 ||
        private_signal_swap(NULL, &old) < 0)
        return false;
    tracer.is_halting = true;
    if (tracer.execs)
        return give_up();
    if (old.handler != stop_here)
        libcs_action = old;
    halting_pid = pid;
    /* Go's threads need their signal stacks, which it sets without libc. One that was set through
     * libc may be too small, or may have been freed by an exit handler, as Rust's is. */
    struct kernel_action action =
        private_signal_action(stop_here, signal_stacks_are_doubtful ? 0 : SA_ONSTACK);
    if (private_signal_swap(&action, NULL) < 0)
        return give_up();
    if (SYS(kill, pid, PRIVATE_SIGNAL) < 0) {
        private_signal_swap(&libcs_action, NULL);
        return give_up();
    }
    /* On a busy machine the chain is slow, and those that we know need not run on meanwhile. */
    for (const struct thread *thread = registry_all(); thread; thread = thread->next)
        if (thread->tid && !thread->retired_ns)
            SYS(tgkill, pid, thread->tid, PRIVATE_SIGNAL);
    return true;
}
