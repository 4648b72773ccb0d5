/* All that the fast back end knows about processors. Registers go by their DWARF numbers. */
#pragma once

#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <ucontext.h>

#if defined(__x86_64__) && defined(__LP64__)

#define ARCH_SUPPORTED true
#define ARCH_CALL_PUSHES_RETURN_ADDRESS true
#define ARCH_SIGRETURN_CODE "\x48\xc7\xc0\x0f\x00\x00\x00\x0f\x05" /* mov $15, %rax; syscall */
enum { ARCH_FP = 6, ARCH_SP = 7, ARCH_RA = 16, ARCH_PC = 16, ARCH_REGISTERS = 17 };

/* Where a register is kept, from the stack pointer at the signal trampoline. */
static inline uintptr_t arch_signal_slot(unsigned number)
{
    static const uint8_t order[ARCH_REGISTERS] = {
        REG_RAX, REG_RDX, REG_RCX, REG_RBX, REG_RSI, REG_RDI, REG_RBP, REG_RSP, REG_R8,
        REG_R9,  REG_R10, REG_R11, REG_R12, REG_R13, REG_R14, REG_R15, REG_RIP};
    return __builtin_offsetof(ucontext_t, uc_mcontext.gregs) + sizeof(greg_t) * order[number];
}

#elif defined(__aarch64__) && defined(__AARCH64EL__) && defined(__LP64__)

#define ARCH_SUPPORTED true
#define ARCH_CALL_PUSHES_RETURN_ADDRESS false
#define ARCH_SIGRETURN_CODE "\x68\x11\x80\xd2\x01\x00\x00\xd4" /* mov x8, #139; svc #0 */
enum { ARCH_FP = 29, ARCH_RA = 30, ARCH_SP = 31, ARCH_PC = 32, ARCH_REGISTERS = 33 };

static inline uintptr_t arch_signal_slot(unsigned number)
{
    return sizeof(siginfo_t) + __builtin_offsetof(ucontext_t, uc_mcontext.regs) +
           sizeof(uint64_t) * number;
}

#else /* Only libunwind walks here; these let the rest compile. */

#define ARCH_SUPPORTED false
#define ARCH_CALL_PUSHES_RETURN_ADDRESS false
#define ARCH_SIGRETURN_CODE "?"
enum { ARCH_FP, ARCH_RA, ARCH_SP, ARCH_PC, ARCH_REGISTERS };

static inline uintptr_t arch_signal_slot(unsigned number)
{
    return number;
}

#endif

/* Removes a pointer-authentication signature from a return address, if it has one. */
static inline uintptr_t arch_code_address(uintptr_t return_address)
{
#ifdef __aarch64__
    register uintptr_t x30 __asm__("x30") = return_address;
    __asm__("hint 7" : "+r"(x30)); /* xpaclri, which older processors ignore */
    return x30;
#else
    return return_address;
#endif
}
