/* Signal 33, which libc keeps for setuid. It lets no program block it, wait for it, or see or
 * change its handler, so it is the one signal that we can use unnoticed. */
#pragma once

#include "preload/base/sys.h"

enum { PRIVATE_SIGNAL = 33 };

/* qemu-user enters a handler with a misaligned stack. */
#ifdef __x86_64__
#define SIGNAL_HANDLER __attribute__((force_align_arg_pointer))
#else
#define SIGNAL_HANDLER
#endif

/* The kernel's struct sigaction, which is not libc's. */
struct kernel_action {
    void (*handler)(int, siginfo_t *, void *);
    unsigned long flags;
    void (*restorer)(void);
    uint64_t mask;
};

/* Either may be NULL. */
static inline long private_signal_swap(const struct kernel_action *action,
                                       struct kernel_action *old)
{
    return SYS(rt_sigaction, PRIVATE_SIGNAL, action, old, sizeof action->mask);
}

/* An action that runs the handler with all signals blocked. */
struct kernel_action private_signal_action(void (*handler)(int, siginfo_t *, void *),
                                           unsigned long flags);

/* In a handler, for a signal that is not ours: does what `action` would have done. */
void private_signal_pass_on(const struct kernel_action *action, siginfo_t *info, void *context);
