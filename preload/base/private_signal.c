#include "preload/base/private_signal.h"

#ifdef __x86_64__
enum { HAS_RESTORER = 0x04000000 };

/* Debuggers and unwinders know a signal's frame by exactly these two instructions. */
void private_signal_return(void);
__asm__(".text\n"
        "nop\n"
        ".type private_signal_return, @function\n"
        "private_signal_return:\n"
        "movq $15, %rax\n"
        "syscall\n"
        ".size private_signal_return, . - private_signal_return\n");
#endif

struct kernel_action private_signal_action(void (*handler)(int, siginfo_t *, void *),
                                           unsigned long flags)
{
    struct kernel_action action = {handler, flags | SA_SIGINFO | SA_RESTART, NULL, UINT64_MAX};
#ifdef __x86_64__
    action.flags |= HAS_RESTORER;
    action.restorer = private_signal_return;
#endif
    return action;
}

static void send_to_self(void)
{
    long pid = SYS(getpid), tid = SYS(gettid);
    SYS(tgkill, pid, tid, PRIVATE_SIGNAL);
}

void private_signal_pass_on(const struct kernel_action *action, siginfo_t *info, void *context)
{
    if ((uintptr_t)action->handler > (uintptr_t)SIG_IGN)
        action->handler(PRIVATE_SIGNAL, info, context);
    else if ((uintptr_t)action->handler == (uintptr_t)SIG_DFL &&
             private_signal_swap(action, NULL) == 0)
        send_to_self();
}
