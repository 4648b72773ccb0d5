#include "preload/calls/sampler.h"

#include <dlfcn.h>
#include <sys/resource.h>
#include <ucontext.h>

#include "preload/base/private_signal.h"
#include "preload/base/real.h"
#include "preload/calls/loops.h"
#include "preload/calls/sample_weights.h"
#include "preload/calls/signal_stack.h"
#include "preload/recording/clock.h"
#include "preload/recording/sample_ring.h"
#include "preload/stacks/stacks.h"
#include "preload/thread/registry.h"
#include "preload/thread/rows.h"
#include "preload/thread/thread_clocks.h"
#include "preload/thread/vfork_child.h"

enum {
    PERIOD_NS = 1000000, /* the kernel's tick is usually longer, and is then the period */
    /* A forked child may reset every signal, behind libc's back, before it calls exec. */
    FORKED_DELAY_NS = 20000000,
    HANDLER_STACK_BYTES = 3 << 10,
    TIMERS_SHARE = 16, /* one in this many of the signals that were left at the start */
};

/* A forked child inherits these with the handler. */
static struct kernel_action earlier_action;
static _Atomic bool has_handler, has_given_up;

/* ---- Taking a sample ---- */

#ifdef __x86_64__
static struct unwind_origin origin_of(const ucontext_t *context)
{
    const greg_t *saved = context->uc_mcontext.gregs;
    return (struct unwind_origin){saved[REG_RIP] + 1, saved[REG_RSP], saved[REG_RBP]};
}

static uintptr_t thread_pointer(void)
{
    enum { GET_FS = 0x1003 };
    uintptr_t pointer = 0;
    SYS(arch_prctl, GET_FS, &pointer);
    return pointer;
}
#define INTERRUPTED(context) (&(struct unwind_origin[]){origin_of(context)}[0])
#else
static uintptr_t thread_pointer(void)
{
    return (uintptr_t)__builtin_thread_pointer();
}
/* A return address may be in a register, so the walk goes through the signal's frame. */
#define INTERRUPTED(context) QUICK_CALLER
#endif

static void count(struct thread *thread, ref stack, uint32_t ns)
{
    sample_ring_add(clock_ticks(), tracer.process_ref, thread->tid, stack, ns);
    struct row_wish wish = {.key = row_key(ROW_CPU, thread->scope.tag, stack, 0),
                            .stack = stack,
                            .kind = ROW_CPU,
                            .tag = thread->scope.tag};
    ref where = rows_own(thread, wish.key);
    if (!where && !(where = rows_get(thread, &wish)))
        return;
    struct cpu_row *row = recording_at(where);
    row_add(row->head.sharing != ROW_OF_THREAD, &row->samples, 1);
    row_add(row->head.sharing != ROW_OF_THREAD, &row->ns, ns);
}

/* The library's own work is left out: it is not the program's, and it may be half done. */
static NOINLINE void take_sample(struct sampler *sampler, const struct unwind_origin *origin)
{
    uint32_t ns = sample_weights_next(&sampler->weights);
    if (!ns || &current->sampler != sampler || current->state != THREAD_IDLE || latch_user.held)
        return;
    struct thread *thread = thread_enter();
    if (!thread)
        return;
    thread_follow_scope(thread);
    if (!thread->muted) {
        ref stack = sampler->latest_stack = stacks_capture_interrupted(thread, origin);
        count(thread, stack, ns);
        loop_note_activity(&thread->loop, stack, 0, ns);
    }
    thread_leave(thread);
}

/* A runtime such as Go's may have put its own thread pointer in place of libc's. */
static SIGNAL_HANDLER void on_signal(int number, siginfo_t *info, void *context)
{
    (void)number;
    if (info->si_code != SI_TIMER) {
        private_signal_pass_on(&earlier_action, info, context);
        return;
    }
    sys_calls_under_way++; /* its return is one */
    struct sampler *sampler = info->si_value.sival_ptr;
    const stack_t *stack = &((ucontext_t *)context)->uc_stack;
    if ((uintptr_t)&sampler - (uintptr_t)stack->ss_sp >= HANDLER_STACK_BYTES &&
        thread_pointer() == sampler->thread_pointer)
        take_sample(sampler, INTERRUPTED(context));
    sys_calls_under_way--;
}

/* ---- The handler and the timers ---- */

static struct kernel_action own_action(void)
{
    struct kernel_action action = private_signal_action(on_signal, SA_ONSTACK);
    action.mask = signals_to_block();
    return action;
}

static bool set_handler(void)
{
    struct kernel_action old, action = own_action();
    if (tracer.is_halting || private_signal_swap(NULL, &old) < 0)
        return false;
    if (old.handler == on_signal)
        return true;
    earlier_action = old;
    return private_signal_swap(&action, NULL) == 0;
}

void sampler_keep_handler(void)
{
    if (has_handler && !has_given_up && !single_threaded() &&
        !atomic_exchange(&tracer.sampler_outlasted_libc, true))
        set_handler();
}

static bool filters_allow_samples(void)
{
    const long unknown[6] = {0};
    return !seccomp_may_refuse() ||
           (seccomp_allows(SYS_rt_sigreturn, unknown) && thread_pointer() &&
            cpu_clock_ns(0, CLOCK_RUNNING) && seccomp_allows(SYS_timer_settime, unknown));
}

static bool set_timer(const struct sampler *sampler, long first_ns)
{
    struct itimerspec times = {.it_interval.tv_nsec = PERIOD_NS, .it_value.tv_nsec = first_ns};
    return sampler->has_timer && SYS(timer_settime, sampler->timer, 0, &times, NULL) == 0;
}

static void arm(struct sampler *sampler, long first_ns)
{
    if (!sampler->has_timer || tracer.sampler_holds)
        return;
    if (!signal_stack_has_room(&sampler->stack))
        tracer_set_flag(SAMPLES_NO_STACK);
    else if (has_given_up || image.clock_forbidden || !filters_allow_samples() ||
             !set_timer(sampler, first_ns))
        tracer_set_flag(SAMPLES_REFUSED);
    else if (tracer.sampler_holds) /* another thread may have passed this one by just now */
        set_timer(sampler, 0);
}

/* Each timer takes one of the signals that its user may have queued, even while its thread sleeps.
 */
static bool may_have_timer(void)
{
    struct rlimit limit = {RLIM_INFINITY, RLIM_INFINITY};
    SYS(prlimit64, 0, RLIMIT_SIGPENDING, NULL, &limit);
    return tracer.timers < counted_since(image.start.queued_signals, limit.rlim_cur) / TIMERS_SHARE;
}

static bool create_timer(struct sampler *sampler, int32_t tid)
{
    struct sigevent event = {.sigev_value.sival_ptr = sampler,
                             .sigev_signo = PRIVATE_SIGNAL,
                             .sigev_notify = SIGEV_THREAD_ID,
                             ._sigev_un._tid = tid};
    sampler->thread_pointer = thread_pointer();
    sampler->latest_stack = 0;
    sample_weights_start(&sampler->weights);
    sampler->has_timer = may_have_timer() && SYS(timer_create, cpu_clock_id(0, CLOCK_USER_TICKS),
                                                 &event, &sampler->timer) == 0;
    tracer.timers += sampler->has_timer;
    return sampler->has_timer;
}

/* libunwind, and the search for a module before glibc 2.35, take the loader's lock. */
static bool can_walk_in_handler(void)
{
#ifdef DLFO_STRUCT_HAS_EH_DBASE
    return unwind_fast_available() && real_find("_dl_find_object", NULL, NULL) &&
           recording.header->settings.unwinder != UNWINDER_LIBUNWIND;
#else
    return false;
#endif
}

/* A kernel that only emulates the thread's clocks, as gVisor does, moves even the exact one in
 * whole ticks. It raises the signal from elsewhere and later, when that may interrupt a system
 * call. */
static bool kernel_times_threads(void)
{
    enum { SHORTEST_TICK_NS = 1000000 };
    for (int reading = 0; reading < 2; reading++)
        if (cpu_clock_ns(0, CLOCK_RUNNING) % SHORTEST_TICK_NS)
            return true;
    return false;
}

void sampler_start(struct thread *thread)
{
    if (!image.samples_cpu)
        return;
    if (!has_handler && !can_walk_in_handler()) {
        tracer_set_flag(SAMPLES_NO_WALK);
        return;
    }
    if (!has_handler && !has_given_up && filters_allow_samples() && kernel_times_threads())
        has_handler = set_handler();
    if (!thread->birth) /* libc has made this thread for itself; a creator sees to the others */
        sampler_keep_handler();
    struct sampler *sampler = &thread->sampler;
    if (!has_handler || !create_timer(sampler, thread->tid)) {
        tracer_set_flag(SAMPLES_REFUSED);
        return;
    }
    signal_stack_ensure(&sampler->stack, thread->stack_bytes);
    bool is_forked = thread->tid == tracer.pid && tracer.process->origin == ORIGIN_FORK;
    arm(sampler, is_forked ? FORKED_DELAY_NS : 1);
}

/* Returns whether there was one. */
static bool delete_timer(struct sampler *sampler)
{
    if (!atomic_exchange(&sampler->has_timer, false))
        return false;
    if (SYS(timer_delete, sampler->timer) == 0)
        tracer.timers--;
    return true;
}

COLD void sampler_stop_all(void)
{
    for (struct thread *thread = registry_all(); thread; thread = thread->next)
        delete_timer(&thread->sampler);
}

void sampler_end(struct thread *thread)
{
    struct sampler *sampler = &thread->sampler;
    if (!delete_timer(sampler))
        return;
    thread_follow_scope(thread);
    uintptr_t routine = thread->birth ? (uintptr_t)thread->routine : 0;
    uint32_t ns =
        thread->muted ? 0 : sample_weights_end(&sampler->weights, routine, sampler->latest_stack);
    if (ns)
        count(thread, sampler->latest_stack, ns);
}

/* A child of vfork has none of the timers. */
static bool has_timers(void)
{
    return has_handler && thread_ensure() && !vfork_child_calling();
}

void sampler_hold(void)
{
    if (!has_timers())
        return;
    tracer.sampler_holds++;
    for (struct thread *thread = registry_all(); thread; thread = thread->next)
        set_timer(&thread->sampler, 0);
}

void sampler_release(void)
{
    if (!has_timers() || --tracer.sampler_holds)
        return;
    for (struct thread *thread = registry_all(); thread; thread = thread->next)
        arm(&thread->sampler, 1);
}

void sampler_give_up(void)
{
    if (!has_timers())
        return;
    sampler_hold();
    has_given_up = true;
    sampler_release();
}

/* ---- What the program does with signals ---- */

long sampler_sigaltstack(long (*real)(const stack_t *, stack_t *), const stack_t *stack,
                         stack_t *old)
{
    if (!has_timers() || !current->sampler.thread_pointer)
        return real(stack, old);
    struct sampler *sampler = &current->sampler;
    if (stack)
        set_timer(sampler, 0);
    long result = real(stack, old);
    if (result == 0 && old)
        signal_stack_hide(&sampler->stack, old);
    if (stack) {
        signal_stack_ensure(&sampler->stack, current->stack_bytes);
        arm(sampler, 1);
    }
    return result;
}

void sampler_note_handler(int number, sighandler_t handler)
{
    if (!signals_note_handler(number, handler) || !has_handler)
        return;
    struct kernel_action old, action = own_action();
    if (private_signal_swap(NULL, &old) == 0 && old.handler == on_signal && !tracer.is_halting)
        private_signal_swap(&action, NULL);
}

void sampler_note_action(int number, const struct sigaction *action)
{
    if (action)
        sampler_note_handler(number, action->sa_handler);
    if (image.samples_cpu && action && signal_stack_note_action(number, action)) {
        sampler_hold();
        sampler_release();
    }
}

COLD void sampler_note_earlier_actions(void)
{
    struct kernel_action set;
    for (int number = 1; number < NSIG; number++) {
        if (number == PRIVATE_SIGNAL || SYS(rt_sigaction, number, NULL, &set, sizeof(uint64_t)) < 0)
            continue;
        struct sigaction action = {.sa_sigaction = set.handler, .sa_flags = (int)set.flags};
        sampler_note_handler(number, action.sa_handler);
        if (image.samples_cpu)
            signal_stack_note_action(number, &action);
    }
}
