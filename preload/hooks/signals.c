/* The program's signal stacks and handlers, which our own signal must keep clear of, and among
 * which ours must not show. */
#include "preload/hooks/signals.h"

#include <string.h>
#include <unistd.h>

#include "preload/base/private_signal.h"
#include "preload/calls/sampler.h"
#include "preload/calls/signal_stack.h"
#include "preload/hooks/hook.h"
#include "preload/life/fatal_signals.h"
#include "preload/life/halt.h"
#include "preload/life/signal_room.h"
#include "preload/path/wakes.h"
#include "preload/thread/vfork_child.h"

static long by_libc(const stack_t *stack, stack_t *old)
{
    return REAL(sigaltstack)(stack, old);
}

static long by_number(const stack_t *stack, stack_t *old)
{
    return REAL(syscall)(SYS_sigaltstack, stack, old);
}

/* Under `--leaks all` a thread has our stack whenever it has none of the program's. */
static void keep_our_stack(bool has_changed, stack_t *old)
{
    if (!thread_ensure() || !current->slot || recording.header->settings.leaks != LEAKS_ALL)
        return;
    if (old)
        signal_stack_hide(&current->sampler.stack, old);
    if (has_changed && !vfork_child_calling())
        signal_stack_ensure(&current->sampler.stack, current->stack_bytes);
}

static long set_stack(long (*real)(const stack_t *, stack_t *), const stack_t *stack, stack_t *old)
{
    if (stack)
        halt_note_signal_stack();
    long result = sampler_sigaltstack(real, stack, old);
    if (result == 0)
        keep_our_stack(stack, old);
    if (!stack || result != 0)
        return result;
    signal_room_note_signal_stack();
    fatal_signals_note_stack(stack);
    if (thread_ensure() && current->slot)
        current->signal_stack = stack->ss_flags & SS_DISABLE ? NULL : stack->ss_sp;
    return result;
}

HOOK int sigaltstack(const stack_t *stack, stack_t *old)
{
    return (int)set_stack(by_libc, stack, old);
}

long signals_sigaltstack(const long *arguments)
{
    return set_stack(by_number, (const stack_t *)arguments[0], (stack_t *)arguments[1]);
}

static int set_action(__typeof__(&sigaction) real, int number, const struct sigaction *action,
                      struct sigaction *old)
{
    sampler_note_action(number, action);
    int result = real(number, action, old);
    if (result != 0 || !fatal_signals_include(number))
        return result;
    const struct kernel_action *hidden =
        old ? fatal_signals_hidden_action(number, old->sa_handler) : NULL;
    if (hidden) {
        old->sa_handler = SIG_DFL;
        old->sa_flags = (int)hidden->flags;
        old->sa_restorer = hidden->restorer;
        memcpy(&old->sa_mask, &hidden->mask, sizeof hidden->mask);
    }
    if (action)
        fatal_signals_catch(number);
    return 0;
}

HOOK int sigaction(int number, const struct sigaction *action, struct sigaction *old)
{
    return set_action(REAL(sigaction), number, action, old);
}

HOOK __typeof__(sigaction) __sigaction;

int __sigaction(int number, const struct sigaction *action, struct sigaction *old)
{
    return set_action(REAL(__sigaction), number, action, old);
}

long signals_sigaction(const long *arguments)
{
    int number = (int)arguments[0];
    struct kernel_action *old = (struct kernel_action *)arguments[2];
    if (number == PRIVATE_SIGNAL && arguments[1])
        sampler_give_up();
    if (arguments[1]) /* only the kernel may read it, since it may be no address */
        sampler_note_handler(number, SIG_ERR);
    long result = REAL(syscall)(SYS_rt_sigaction, arguments[0], arguments[1], old, arguments[3]);
    if (result != 0 || !fatal_signals_include(number))
        return result;
    const struct kernel_action *hidden =
        old ? fatal_signals_hidden_action(number, old->handler) : NULL;
    if (hidden)
        *old = *hidden;
    if (arguments[1])
        fatal_signals_catch(number);
    return 0;
}

static sighandler_t set_handler(__typeof__(&signal) real, int number, sighandler_t handler)
{
    sampler_note_handler(number, handler);
    sighandler_t old = real(number, handler);
    if (old == SIG_ERR || !fatal_signals_include(number))
        return old;
    fatal_signals_catch(number);
    return fatal_signals_hidden_action(number, old) ? SIG_DFL : old;
}

/* The label keeps clear of what the headers declare, redirect or deprecate under that name. */
#define SETS_HANDLER(name)                                                          \
    HOOK sighandler_t hook_##name(int number, sighandler_t handler) __asm__(#name); \
    sighandler_t hook_##name(int number, sighandler_t handler)                      \
    {                                                                               \
        return set_handler(REAL_VERSION(signal, #name, NULL), number, handler);     \
    }

SETS_HANDLER(signal)
SETS_HANDLER(bsd_signal)
SETS_HANDLER(ssignal)
SETS_HANDLER(sysv_signal)
SETS_HANDLER(__sysv_signal)
SETS_HANDLER(sigset)

/* A handler often ends its process with one of these two, after the kernel has put the default
 * action back for SA_RESETHAND. */
HOOK int raise(int number)
{
    if (fatal_signals_include(number))
        fatal_signals_catch(number);
    return REAL(raise)(number);
}

HOOK int kill(pid_t target, int number)
{
    if (number)
        wake_announce_signal(target);
    if (!fatal_signals_include(number))
        return REAL(kill)(target, number);
    fatal_signals_catch(number);
    int result = REAL(kill)(target, number);
    if (result == 0)
        fatal_signals_after_kill(target, number);
    return result;
}
