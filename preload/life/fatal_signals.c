#include "preload/life/fatal_signals.h"

#include "preload/base/patience.h"
#include "preload/base/real.h"
#include "preload/format/scan_cost.h"
#include "preload/life/ending.h"
#include "preload/process/tracer.h"
#include "preload/thread/thread.h"
#include "preload/thread/vfork_child.h"

enum { DELIVERY_MS = 1000 };

static const int numbers[] = {SIGHUP, SIGINT, SIGTERM};
static bool is_wanted;
static _Atomic bool may_have_handlers;

/* With the flags and the mask that the program last gave them. */
static BULKY struct kernel_action defaults[SIGTERM + 1];

static long swap(int number, const struct kernel_action *action, struct kernel_action *old)
{
    return SYS(rt_sigaction, number, action, old, sizeof action->mask);
}

static bool is_blocked(uint64_t mask, int number)
{
    return mask >> (number - 1) & 1;
}

static SIGNAL_HANDLER void on_signal(int number, siginfo_t *info, void *context)
{
    (void)info;
    (void)context;
    /* Only our own action blocks that one. So this is a call from a handler of the program's, which
     * found us behind libc's back, and would not have called the default action. */
    uint64_t mask = signals_block();
    if (!is_blocked(mask, PRIVATE_SIGNAL)) {
        signals_restore(mask);
    } else if (SYS(getpid) == 1) { /* forked into a new namespace, where the default is to ignore */
        swap(number, &defaults[number], NULL);
    } else {
        ending_by_signal(number, on_signal);
    }
}

static bool could_end_by(int number)
{
    long pid = tracer.pid;
    return !image.clock_forbidden &&
           (!seccomp_may_refuse() ||
            (seccomp_allows(SYS_rt_sigaction, (long[6]){number, 1, 0, sizeof(uint64_t)}) &&
             seccomp_allows(SYS_rt_sigprocmask, (long[6]){SIG_SETMASK, 1, 1, sizeof(uint64_t)}) &&
             seccomp_allows(SYS_tgkill, (long[6]){pid, pid, number}) && SYS(getpid) > 0 &&
             SYS(gettid) > 0));
}

bool fatal_signals_include(int number)
{
    return scan_follows_signal(number) && is_wanted;
}

/* A child of vfork has actions of its own, but our memory. */
void fatal_signals_catch(int number)
{
    struct kernel_action found, ours = private_signal_action(on_signal, 0);
    if (vfork_child_calling() || swap(number, NULL, &found) < 0 || found.handler == on_signal)
        return;
    if ((uintptr_t)found.handler > (uintptr_t)SIG_IGN && thread_ensure())
        tracer.process->flags &= ~CATCHES_ONLY_TO_SCAN;
    if ((uintptr_t)found.handler != (uintptr_t)SIG_DFL || !could_end_by(number) || SYS(getpid) == 1)
        return;
    defaults[number] = found;
    may_have_handlers = true;
    /* Another thread may have set an action just now. */
    if (swap(number, &ours, &found) == 0 && (uintptr_t)found.handler != (uintptr_t)SIG_DFL)
        swap(number, &found, NULL);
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
    return handler == (void *)on_signal && scan_follows_signal(number) ? &defaults[number] : NULL;
}

/* Untraced, that kill would not have returned. The kernel may have chosen another thread for the
 * handler, which is about to stop this one. The wait runs out if a sigwait has taken the signal. */
void fatal_signals_after_kill(int target, int number)
{
    struct kernel_action action;
    uint64_t mask;
    if (single_threaded() || (target && target != tracer.pid && target != -tracer.pid) ||
        vfork_child_calling() || swap(number, NULL, &action) < 0 || action.handler != on_signal ||
        SYS(rt_sigprocmask, SIG_BLOCK, NULL, &mask, sizeof mask) < 0 || is_blocked(mask, number))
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
