#include "unwind/signal_return.h"

#include <stddef.h>
#include <sys/syscall.h>

#include "unwind/arch.h"

#ifdef __x86_64__
enum { FIRST_ARGUMENT = 5, CONTEXT_OFFSET = 0 };
#else
enum { FIRST_ARGUMENT = 0, CONTEXT_OFFSET = sizeof(siginfo_t) };
#endif

static uintptr_t *slot(uintptr_t frame, unsigned number)
{
    return (uintptr_t *)(frame + arch_signal_slot(number));
}

static uint64_t *mask_in(uintptr_t frame)
{
    return (uint64_t *)(frame + CONTEXT_OFFSET + offsetof(ucontext_t, uc_sigmask));
}

/* A shadow stack lets each signal return only once. */
static bool has_shadow_stack(void)
{
    uintptr_t pointer = 0;
#ifdef __x86_64__
    __asm__ volatile(".byte 0xf3, 0x48, 0x0f, 0x1e, 0xc8" : "+a"(pointer)); /* rdsspq, or nothing */
#endif
    return pointer;
}

/* The function runs where the handler did, so the frame stays whole for a second return. */
bool signal_return_divert(uintptr_t frame, signal_return_function *function,
                          struct signal_return *saved)
{
    enum { STACK_ALIGNMENT = 16, GAP_BYTES = 64 };
    if (!ARCH_SUPPORTED || has_shadow_stack())
        return false;
    *saved = (struct signal_return){frame, *slot(frame, ARCH_PC), *slot(frame, ARCH_SP),
                                    *slot(frame, FIRST_ARGUMENT), *mask_in(frame)};
    *slot(frame, ARCH_PC) = (uintptr_t)function;
    *slot(frame, ARCH_SP) = ((frame - GAP_BYTES) & -(uintptr_t)STACK_ALIGNMENT) -
                            ARCH_CALL_PUSHES_RETURN_ADDRESS * sizeof frame;
    *slot(frame, FIRST_ARGUMENT) = (uintptr_t)saved;
    *mask_in(frame) = UINT64_MAX;
    return true;
}

bool signal_return_is_diverted(uintptr_t frame, signal_return_function *function)
{
    return *slot(frame, ARCH_PC) == (uintptr_t)function;
}

void signal_return_resume(const struct signal_return *saved)
{
    uintptr_t frame = saved->frame;
    *slot(frame, ARCH_PC) = saved->pc;
    *slot(frame, ARCH_SP) = saved->sp;
    *slot(frame, FIRST_ARGUMENT) = saved->argument;
    *mask_in(frame) = saved->mask;
#if defined(__x86_64__)
    __asm__ volatile("mov %0, %%rsp\nsyscall" : : "r"(frame), "a"(SYS_rt_sigreturn) : "memory");
#elif defined(__aarch64__)
    __asm__ volatile("mov sp, %0\nmov x8, %1\nsvc 0"
                     :
                     : "r"(frame), "i"(SYS_rt_sigreturn)
                     : "x8", "memory");
#endif
    __builtin_unreachable();
}
