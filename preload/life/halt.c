#include "preload/life/halt.h"

#include "preload/base/private_signal.h"
#include "preload/life/signal_room.h"
#include "preload/thread/registry.h"

static struct kernel_action libcs_action;
static _Atomic long halting_pid;
static _Atomic bool signal_stacks_are_doubtful;
static __thread bool is_exiting;

void halt_note_signal_stack(void)
{
    signal_stacks_are_doubtful = true;
}

void halt_note_place(const ucontext_t *context)
{
    const stack_t *stack = &context->uc_stack;
    if (!current->slot || (uintptr_t)context - (uintptr_t)stack->ss_sp >= stack->ss_size)
        return;
#if defined(__x86_64__)
    current->stopped_at = context->uc_mcontext.gregs[REG_RSP];
#elif defined(__aarch64__)
    current->stopped_at = context->uc_mcontext.sp;
#endif
}

static _Noreturn void sleep_for_good(void)
{
    for (_Atomic uint32_t never = 0;;) /* until the process ends, which its exiting thread bounds */
        SYS(futex, &never, FUTEX_WAIT_PRIVATE, 0, NULL);
}

/* A child of vfork shares our memory, but not our end. */
NOINLINE void halt_at_hook(void)
{
    __builtin_unwind_init(); /* puts the program's registers where the scan finds them */
    if (is_exiting || SYS(getpid) != halting_pid)
        return;
    signals_block();
    sleep_for_good();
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

/* The kernel gives a signal for the process to a thread that does not block it, and a stopped one
 * blocks all. So each sends two more, and all are reached without a list of them. */
static SIGNAL_HANDLER void stop_here(int number, siginfo_t *info, void *context)
{
    long pid = halting_pid;
    if (SYS(getpid) != pid) { /* a child that was being forked has inherited this handler */
        if ((uintptr_t)libcs_action.handler > (uintptr_t)SIG_IGN)
            libcs_action.handler(number, info, context);
        return;
    }
    halt_note_place(context);
    SYS(kill, pid, PRIVATE_SIGNAL);
    SYS(kill, pid, PRIVATE_SIGNAL);
    sleep_for_good();
}

static bool set_handler(void)
{
    struct kernel_action old;
    uint64_t all = UINT64_MAX;
    long pid = SYS(getpid);
    if (SYS(rt_sigprocmask, SIG_SETMASK, &all, NULL, sizeof all) < 0 || pid < 0 ||
        !seccomp_allows(SYS_kill, (long[6]){pid, PRIVATE_SIGNAL}) ||
        private_signal_swap(NULL, &old) < 0)
        return false;
    if (old.handler != stop_here)
        libcs_action = old;
    halting_pid = pid;
    /* Go's threads need their signal stacks, which it sets without libc. One that was set through
     * libc may be too small, or may have been freed by an exit handler, as Rust's is. */
    struct kernel_action action =
        private_signal_action(stop_here, signal_stacks_are_doubtful ? 0 : SA_ONSTACK);
    tracer.is_halting = true;
    if (tracer.execs || private_signal_swap(&action, NULL) < 0)
        tracer.is_halting = false;
    return tracer.is_halting;
}

static bool is_other(const struct thread *thread)
{
    return thread != current && thread->handle && !thread->retired_ns;
}

/* One that is in a traced call stops in the hook, as soon as that call returns. */
static bool runs_free(const struct thread *thread)
{
    return is_other(thread) && !thread->pending_count;
}

static void send_signal(const struct thread *thread)
{
    if (thread->tid)
        SYS(tgkill, halting_pid, thread->tid, PRIVATE_SIGNAL);
}

/* These come first, since each moment takes them further into what the exit has destroyed. */
static bool stop_free_threads(void)
{
    bool has_free_threads = false;
    for (const struct thread *thread = registry_all(); thread; thread = thread->next) {
        if (is_other(thread) && signal_room_is_cramped(thread))
            return false;
        has_free_threads |= runs_free(thread);
    }
    if (has_free_threads && !signal_room_make_for_coroutines())
        return false;
    for (const struct thread *thread = registry_all(); thread; thread = thread->next)
        if (runs_free(thread)) {
            signal_room_make_for_thread(thread);
            send_signal(thread);
        }
    return true;
}

/* Those in calls could still run the program's signal handlers. On a busy machine the chain is
 * slow, so it is only for the threads that we do not know. */
static bool stop_the_rest(void)
{
    for (const struct thread *thread = registry_all(); thread; thread = thread->next)
        if (is_other(thread) && !runs_free(thread))
            signal_room_make_for_thread(thread);
    if (SYS(kill, halting_pid, PRIVATE_SIGNAL) < 0)
        return false;
    for (const struct thread *thread = registry_all(); thread; thread = thread->next)
        if (is_other(thread))
            send_signal(thread);
    return true;
}

enum halt halt_other_threads(void)
{
    is_exiting = true;
    if (!set_handler())
        return HALT_NONE;
    tracer.detour |= DETOUR_HALTING;
    return stop_free_threads() && stop_the_rest() ? HALT_ALL : HALT_SOME;
}
