#include "preload/hooks/namespaces.h"

#include <dlfcn.h>
#include <errno.h>

#include "preload/hooks/hook.h"
#include "preload/thread/thread.h"

/* The hook cannot see the call's result, so it assumes success until the exit shows otherwise. */
static _Atomic bool was_asked_for, may_have_held_module;

/* What glibc 2.35 and later keep for debuggers, from version 2 of the structure on. */
struct namespace_record {
    struct r_debug debug;
    const struct namespace_record *next;
};

void namespaces_look(void)
{
    if (!was_asked_for || may_have_held_module)
        return;
    /* The program may have a copy of the first part, which is not the loader's. */
    const struct namespace_record *record = real_find("_r_debug", NULL, NULL);
    bool found = !record || record->debug.r_version < 2;
    while (!found && (record = record->next))
        found = record->debug.r_map;
    if (found)
        may_have_held_module = true;
}

__attribute__((destructor)) static void withdraw_if_unused(void)
{
    namespaces_look();
    if (was_asked_for && !may_have_held_module && tracer.process)
        tracer.process->flags &= ~UNSEEN_NAMESPACE;
}

#if defined(__x86_64__) || defined(__aarch64__)

/* Returns the real function. */
__attribute__((used)) static void *before_dlmopen(Lmid_t namespace)
{
    int saved_errno = errno;
    if (namespace != LM_ID_BASE && thread_ensure()) {
        was_asked_for = true;
        tracer_set_flag(UNSEEN_NAMESPACE);
    }
    errno = saved_errno;
    return (void *)REAL_OR_NULL(dlmopen);
}

/* The loader goes by the return address to know whose RUNPATH counts, so this must end in a jump,
 * whatever the compiler's flags. */
/* clang-format off */
__asm__(".text\n"
        ".globl dlmopen\n"
        ".type dlmopen, %function\n"
        "dlmopen:\n"
        ".cfi_startproc\n"
#ifdef __x86_64__
        "endbr64\n"
        "sub $24, %rsp\n"
        ".cfi_adjust_cfa_offset 24\n"
        "mov %rdi, (%rsp)\n"
        "mov %rsi, 8(%rsp)\n"
        "mov %rdx, 16(%rsp)\n"
        "call before_dlmopen\n"
        "mov (%rsp), %rdi\n"
        "mov 8(%rsp), %rsi\n"
        "mov 16(%rsp), %rdx\n"
        "add $24, %rsp\n"
        ".cfi_adjust_cfa_offset -24\n"
        "jmp *%rax\n"
#else
        "hint 34\n" /* bti c */
        "stp x0, x1, [sp, -32]!\n"
        ".cfi_adjust_cfa_offset 32\n"
        "stp x2, x30, [sp, 16]\n"
        ".cfi_offset x30, -8\n"
        "bl before_dlmopen\n"
        "mov x16, x0\n"
        "ldp x2, x30, [sp, 16]\n"
        "ldp x0, x1, [sp], 32\n"
        ".cfi_adjust_cfa_offset -32\n"
        ".cfi_restore x30\n"
        "br x16\n"
#endif
        ".cfi_endproc\n"
        ".size dlmopen, . - dlmopen\n");
/* clang-format on */

#endif
