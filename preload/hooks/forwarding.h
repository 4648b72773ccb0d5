/* Hooks of functions whose arguments are unknown, which C cannot pass on, or that must see their
 * caller's own frame. */
#pragma once

#if defined(__x86_64__) || defined(__aarch64__)

/* Exports `name`. It gives its arguments to `choose`, and jumps to the function that this
 * returns, with the registers and the stack as its caller left them. */
#define FORWARDING_HOOK(name, choose)                                                        \
    __asm__(".pushsection .text\n.globl " #name "\n.type " #name ", %function\n" #name ":\n" \
            ".cfi_startproc\n" FORWARD_THROUGH(#choose) ".cfi_endproc\n"                     \
                                                        ".size " #name ", . - " #name        \
                                                        "\n.popsection\n")

/* clang-format off */
#ifdef __x86_64__
#define EACH_WORD(move) \
    move(rdi, 128) move(rsi, 136) move(rdx, 144) move(rcx, 152) move(r8, 160) move(r9, 168) \
    move(rax, 176)
#define SAVE_WORD(name, at) "mov %" #name ", " #at "(%rsp)\n"
#define LOAD_WORD(name, at) "mov " #at "(%rsp), %" #name "\n"
#define EACH_VECTOR(move) ".irp n, 0, 1, 2, 3, 4, 5, 6, 7\n" move "\n.endr\n"
#define FORWARD_THROUGH(choose) \
    "endbr64\n" \
    "sub $184, %rsp\n" \
    ".cfi_adjust_cfa_offset 184\n" \
    EACH_WORD(SAVE_WORD) \
    EACH_VECTOR("movups %xmm\\n, 16 * \\n(%rsp)") \
    "call " choose "\n" \
    "mov %rax, %r11\n" \
    EACH_VECTOR("movups 16 * \\n(%rsp), %xmm\\n") \
    EACH_WORD(LOAD_WORD) \
    "add $184, %rsp\n" \
    ".cfi_adjust_cfa_offset -184\n" \
    "jmp *%r11\n"
#else
#define EACH_PAIR(move) \
    move " x8, x30, [sp]\n" \
    move " x0, x1, [sp, 16]\n" move " x2, x3, [sp, 32]\n" \
    move " x4, x5, [sp, 48]\n" move " x6, x7, [sp, 64]\n" \
    move " q0, q1, [sp, 80]\n" move " q2, q3, [sp, 112]\n" \
    move " q4, q5, [sp, 144]\n" move " q6, q7, [sp, 176]\n"
#define FORWARD_THROUGH(choose) \
    "hint 34\n" /* bti c */ \
    "sub sp, sp, 208\n" \
    ".cfi_adjust_cfa_offset 208\n" \
    EACH_PAIR("stp") \
    ".cfi_offset x30, -200\n" \
    "bl " choose "\n" \
    "mov x16, x0\n" \
    EACH_PAIR("ldp") \
    ".cfi_restore x30\n" \
    "add sp, sp, 208\n" \
    ".cfi_adjust_cfa_offset -208\n" \
    "br x16\n"
#endif
/* clang-format on */

#else /* Other processors do without such hooks. */
#define FORWARDING_HOOK(name, choose) _Static_assert(1, #name)
#endif
