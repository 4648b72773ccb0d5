/* A child of vfork returns from the call first, and overwrites its frame. So the hook keeps no
 * frame: it makes the system call itself, with the return address in a register. */
#include <sched.h>

#include "preload/hooks/hook.h"
#include "preload/life/lineage.h"
#include "preload/thread/vfork_child.h"

#if defined(__x86_64__) || defined(__aarch64__)

/* Only the outermost is recorded, if the child calls vfork again. */
static __thread struct child_call vforking;

__attribute__((used)) static void before_vfork(uintptr_t pc, uintptr_t sp, uintptr_t fp)
{
    if (!vfork_child_calling())
        child_begin(&vforking, LINEAGE_TYPE("vfork"), CHILD_SHARING, NULL,
                    &(struct unwind_origin){pc, sp, fp});
}

/* Runs in the child and then in the parent, and returns to the caller of vfork. */
__attribute__((used)) static pid_t after_vfork(long result)
{
    if (result == 0)
        child_runs(&vforking);
    else if (result > 0)
        vfork_child_end();
    if (result != 0 && !vfork_child_calling()) {
        child_end(&vforking, result);
        /* If this call was a signal handler's, the one that it interrupted must not end it too. */
        vforking = (struct child_call){.kind = CHILD_SHARING};
    }
    if (result >= 0)
        return (pid_t)result;
    errno = (int)-result;
    return -1;
}

#define STRING(text) #text
#define NUMBER(macro) STRING(macro)

/* clang-format off */
__asm__(".text\n"
        ".globl vfork\n"
        ".type vfork, %function\n"
        "vfork:\n"
        ".cfi_startproc\n"
#ifdef __x86_64__
        "endbr64\n"
        "mov (%rsp), %rdi\n"
        "lea 8(%rsp), %rsi\n"
        "mov %rbp, %rdx\n"
        "sub $8, %rsp\n"
        ".cfi_adjust_cfa_offset 8\n"
        "call before_vfork\n"
        "add $8, %rsp\n"
        ".cfi_adjust_cfa_offset -8\n"
        "pop %rdi\n"
        ".cfi_adjust_cfa_offset -8\n"
        ".cfi_register %rip, %rdi\n"
        "mov $" NUMBER(SYS_vfork) ", %eax\n"
        "syscall\n"
        "push %rdi\n"
        ".cfi_adjust_cfa_offset 8\n"
        ".cfi_offset %rip, -8\n"
        "mov %rax, %rdi\n"
        "jmp after_vfork\n"
#else
        "hint 34\n" /* bti c */
        "mov x0, x30\n"
        "mov x1, sp\n"
        "mov x2, x29\n"
        "str x30, [sp, -16]!\n"
        ".cfi_adjust_cfa_offset 16\n"
        ".cfi_offset x30, -16\n"
        "bl before_vfork\n"
        "ldr x30, [sp], 16\n"
        ".cfi_adjust_cfa_offset -16\n"
        ".cfi_restore x30\n"
        "mov x0, " NUMBER(CLONE_VM | CLONE_VFORK | SIGCHLD) "\n"
        "mov x1, 0\n"
        "mov x8, " NUMBER(SYS_clone) "\n"
        "svc 0\n"
        "b after_vfork\n"
#endif
        ".cfi_endproc\n"
        ".size vfork, . - vfork\n");
/* clang-format on */

#endif
