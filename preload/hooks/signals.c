/* The program's signal stacks and handlers, which our own signal must keep clear of. */
#include "preload/hooks/signals.h"

#include <unistd.h>

#include "preload/base/private_signal.h"
#include "preload/calls/sampler.h"
#include "preload/hooks/hook.h"
#include "preload/life/halt.h"
#include "preload/life/signal_room.h"

static long by_libc(const stack_t *stack, stack_t *old)
{
    return REAL(sigaltstack)(stack, old);
}

static long by_number(const stack_t *stack, stack_t *old)
{
    return REAL(syscall)(SYS_sigaltstack, stack, old);
}

static long set_stack(long (*real)(const stack_t *, stack_t *), const stack_t *stack, stack_t *old)
{
    if (stack)
        halt_note_signal_stack();
    long result = sampler_sigaltstack(real, stack, old);
    if (!stack || result != 0)
        return result;
    signal_room_note_signal_stack();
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

HOOK int sigaction(int number, const struct sigaction *action, struct sigaction *old)
{
    sampler_note_action(number, action);
    return REAL(sigaction)(number, action, old);
}

void signals_note_raw_action(const long *arguments)
{
    if ((int)arguments[0] == PRIVATE_SIGNAL && arguments[1])
        sampler_give_up();
}
