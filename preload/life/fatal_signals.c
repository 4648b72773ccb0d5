#include "preload/life/fatal_signals.h"

#include <string.h>

#include "preload/base/patience.h"
#include "preload/base/real.h"
#include "preload/format/scan_cost.h"
#include "preload/life/ending.h"
#include "preload/process/tracer.h"
#include "preload/thread/thread.h"
#include "preload/thread/vfork_child.h"

enum { DELIVERY_MS = 1000, LEAST_STACK_BYTES = 16 << 10 };

static const int numbers[] = {SIGHUP, SIGINT, SIGTERM, SIGPIPE};
static bool is_wanted;
static _Atomic bool may_have_handlers, has_small_signal_stack;

/* With the flags and the mask that the program last gave them. */
static BULKY struct kernel_action defaults[SIGTERM + 1];

static long swap(int number, const struct kernel_action *action, struct kernel_action *old)
{
    return SYS(rt_sigaction, number, action, old, sizeof action->mask);
}

static bool is_caught(int number)
{
    return scan_follows_signal(number) || number == SIGPIPE;
}

static bool is_in(uint64_t set, int number)
{
    return set >> (number - 1) & 1;
}

static void on_signal(int number, siginfo_t *info, void *context);

static bool has_our_handler(int number)
{
    struct kernel_action action;
    return swap(number, NULL, &action) == 0 && action.handler == on_signal;
}

/* Untraced, a signal that is pending for our handler would have ended the process by now. */
static int overtaken_by_sigpipe(const ucontext_t *context)
{
    uint64_t pending = 0, blocked;
    memcpy(&blocked, &context->uc_sigmask, sizeof blocked);
    SYS(rt_sigpending, &pending, sizeof pending);
    for (const int *number = numbers; *number != SIGPIPE; number++)
        if (is_in(pending & ~blocked, *number) && has_our_handler(*number))
            return *number;
    return SIGPIPE;
}

static SIGNAL_HANDLER void on_signal(int number, siginfo_t *info, void *context)
{
    (void)info;
    /* Only our own action blocks that one. So this is a call from a handler of the program's, which
     * found us behind libc's back, and would not have called the default action. */
    uint64_t mask = signals_block();
    if (!is_in(mask, PRIVATE_SIGNAL)) {
        signals_restore(mask);
    } else if (SYS(getpid) == 1) { /* forked into a new namespace, where the default is to ignore */
        swap(number, &defaults[number], NULL);
    } else {
        ending_by_signal(number == SIGPIPE ? overtaken_by_sigpipe(context) : number, on_signal,
                         context);
    }
}

/* A forked child inherits the handler and the filters, so these must allow another pid too. */
static bool could_end_by(int number)
{
    long pid = tracer.pid, child = pid + 1;
    return !image.clock_forbidden &&
           (!seccomp_may_refuse() ||
            (seccomp_allows(SYS_rt_sigaction, (long[6]){number, 1, 0, sizeof(uint64_t)}) &&
             seccomp_allows(SYS_rt_sigprocmask, (long[6]){SIG_SETMASK, 1, 1, sizeof(uint64_t)}) &&
             seccomp_allows(SYS_tgkill, (long[6]){pid, pid, number}) &&
             seccomp_allows(SYS_tgkill, (long[6]){child, child, number}) && SYS(getpid) > 0 &&
             SYS(gettid) > 0));
}

bool fatal_signals_include(int number)
{
    return is_caught(number) && is_wanted;
}

static struct kernel_action our_action(void)
{
    return private_signal_action(on_signal, has_small_signal_stack ? 0 : SA_ONSTACK);
}

/* A child of vfork has actions of its own, but our memory. */
void fatal_signals_catch(int number)
{
    struct kernel_action found, ours = our_action();
    if (vfork_child_calling() || swap(number, NULL, &found) < 0 || found.handler == on_signal)
        return;
    if ((uintptr_t)found.handler > (uintptr_t)SIG_IGN && number != SIGPIPE && thread_ensure())
        tracer.process->flags &= ~CATCHES_ONLY_TO_SCAN;
    if ((uintptr_t)found.handler != (uintptr_t)SIG_DFL || !could_end_by(number) || SYS(getpid) == 1)
        return;
    defaults[number] = found;
    may_have_handlers = true;
    /* Another thread may have set an action just now. */
    if (swap(number, &ours, &found) == 0 && (uintptr_t)found.handler != (uintptr_t)SIG_DFL)
        swap(number, &found, NULL);
}

/* The handler would overflow a small one, so from then on it stays on the threads' own stacks. */
void fatal_signals_note_stack(const stack_t *stack)
{
    if (stack->ss_flags & SS_DISABLE || stack->ss_size >= LEAST_STACK_BYTES ||
        atomic_exchange(&has_small_signal_stack, true) || !may_have_handlers)
        return;
    struct kernel_action found, ours = our_action();
    for (size_t i = 0; i < sizeof numbers / sizeof *numbers; i++)
        if (has_our_handler(numbers[i]) && swap(numbers[i], &ours, &found) == 0 &&
            found.handler != on_signal)
            swap(numbers[i], &found, NULL);
}

void fatal_signals_start(void)
{
    is_wanted = recording.header->settings.leaks == LEAKS_ALL &&
                !scan_obstacle(recording.header, tracer.process);
    if (!is_wanted)
        return;
    tracer_set_flag(CATCHES_ONLY_TO_SCAN);
    for (size_t i = 0; i < sizeof numbers / sizeof *numbers; i++)
        fatal_signals_catch(numbers[i]);
}

const struct kernel_action *fatal_signals_hidden_action(int number, const void *handler)
{
    return handler == (void *)on_signal && is_caught(number) ? &defaults[number] : NULL;
}

/* Untraced, that kill would not have returned. The kernel may have chosen another thread for the
 * handler, which is about to stop this one. The wait runs out if a sigwait has taken the signal. */
void fatal_signals_after_kill(int target, int number)
{
    uint64_t mask;
    if (single_threaded() || (target && target != tracer.pid && target != -tracer.pid) ||
        vfork_child_calling() || !has_our_handler(number) ||
        SYS(rt_sigprocmask, SIG_BLOCK, NULL, &mask, sizeof mask) < 0 || is_in(mask, number))
        return;
    struct patience patience = patience_of_ms(DELIVERY_MS);
    for (_Atomic uint32_t never = 0; patience_wait(&patience, &never, 0, DELIVERY_MS);)
        continue;
}

/* SYS would go by the filter that is yet to come. Those in force allow these calls, or else we
 * would have no handlers. */
void fatal_signals_before_sandbox(void)
{
    if (!may_have_handlers || could_end_by(SIGTERM))
        return;
    may_have_handlers = vfork_child_calling();
    for (size_t i = 0; i < sizeof numbers / sizeof *numbers; i++) {
        struct kernel_action found = {0};
        long number = numbers[i];
        raw_syscall(SYS_rt_sigaction, number, 0, (long)&found, sizeof found.mask, 0, 0);
        if (found.handler == on_signal)
            raw_syscall(SYS_rt_sigaction, number, (long)&defaults[number], 0, sizeof found.mask, 0,
                        0);
    }
}
