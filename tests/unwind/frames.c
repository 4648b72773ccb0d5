#include "tests/unwind/frames.h"

#include "tests/noinline.h"

#define KEEP(memory) __asm__ volatile("" : : "r"(memory) : "memory")

#define DEFINE_FRAME(name, bytes)          \
    NOINLINE void name(void (*next)(void)) \
    {                                      \
        char locals[bytes];                \
        KEEP(locals);                      \
        next();                            \
        KEEP(locals);                      \
    }

static volatile size_t variable_bytes = 40;

DEFINE_FRAME(frame_small, 8)
/* The same size: swapping the two changes one return address and nothing else. */
static DEFINE_FRAME(frame_twin, 8) static DEFINE_FRAME(frame_medium, 200)
    DEFINE_FRAME(frame_huge, 600 << 10) DEFINE_FRAME(frame_variable, variable_bytes)

#define ASSEMBLY_FUNCTION(name, code)                                                              \
    __asm__(".pushsection .text\n.p2align 4\n.globl " #name "\n.type " #name ", %function\n" #name \
            ":\n" code ".size " #name ", . - " #name "\n.popsection")

#ifdef __x86_64__

        ASSEMBLY_FUNCTION(frame_realigned,
                          ".cfi_startproc\n"
                          "lea 8(%rsp), %r10\n .cfi_def_cfa %r10, 0\n"
                          "and $-64, %rsp\n push -8(%r10)\n push %rbp\n mov %rsp, %rbp\n"
                          ".cfi_escape 0x10, 6, 2, 0x76, 0\n" /* rbp is at [rbp] */
                          "push %r10\n"
                          ".cfi_escape 0x0f, 3, 0x76, 0x78, 0x06\n" /* the CFA is [rbp - 8] */
                          "sub $8, %rsp\n call *%rdi\n"
                          "mov -8(%rbp), %r10\n .cfi_def_cfa %r10, 0\n"
                          "leave\n .cfi_restore %rbp\n"
                          "lea -8(%r10), %rsp\n .cfi_def_cfa %rsp, 8\n"
                          "ret\n .cfi_endproc\n");

ASSEMBLY_FUNCTION(frame_by_other_register,
                  ".cfi_startproc\n"
                  "push %rbx\n .cfi_def_cfa_offset 16\n .cfi_offset %rbx, -16\n"
                  "mov %rsp, %rbx\n .cfi_def_cfa_register %rbx\n"
                  "and $-64, %rsp\n call call_saving_register\n"
                  "mov %rbx, %rsp\n .cfi_def_cfa_register %rsp\n"
                  "pop %rbx\n .cfi_def_cfa_offset 8\n .cfi_restore %rbx\n"
                  "ret\n .cfi_endproc\n");

ASSEMBLY_FUNCTION(call_saving_register,
                  ".cfi_startproc\n"
                  "push %rbx\n .cfi_def_cfa_offset 16\n .cfi_offset %rbx, -16\n"
                  "xor %ebx, %ebx\n call *%rdi\n"
                  "pop %rbx\n .cfi_def_cfa_offset 8\n .cfi_restore %rbx\n"
                  "ret\n .cfi_endproc\n");

ASSEMBLY_FUNCTION(frame_without_unwind_information,
                  "push %rbp\n mov $1, %ebp\n call *%rdi\n pop %rbp\n ret\n");

ASSEMBLY_FUNCTION(frame_with_only_a_frame_pointer,
                  "push %rbp\n mov %rsp, %rbp\n sub $48, %rsp\n call *%rdi\n leave\n ret\n");

#else

        NOINLINE void frame_realigned(void (*next)(void))
{
    _Alignas(64) char aligned[64];
    char variable[variable_bytes];
    next();
    KEEP(aligned);
    KEEP(variable);
}

ASSEMBLY_FUNCTION(
    frame_by_other_register,
    ".cfi_startproc\n"
    "stp x19, x30, [sp, -16]!\n .cfi_def_cfa_offset 16\n .cfi_offset x19, -16\n .cfi_offset x30, "
    "-8\n"
    "mov x19, sp\n .cfi_def_cfa_register x19\n"
    "sub sp, sp, 64\n bl call_saving_register\n"
    "mov sp, x19\n .cfi_def_cfa_register sp\n"
    "ldp x19, x30, [sp], 16\n .cfi_def_cfa_offset 0\n .cfi_restore x19\n .cfi_restore x30\n"
    "ret\n .cfi_endproc\n");

ASSEMBLY_FUNCTION(
    call_saving_register,
    ".cfi_startproc\n"
    "stp x19, x30, [sp, -16]!\n .cfi_def_cfa_offset 16\n .cfi_offset x19, -16\n .cfi_offset x30, "
    "-8\n"
    "mov x19, 0\n blr x0\n"
    "ldp x19, x30, [sp], 16\n .cfi_def_cfa_offset 0\n .cfi_restore x19\n .cfi_restore x30\n"
    "ret\n .cfi_endproc\n");

ASSEMBLY_FUNCTION(
    frame_without_unwind_information,
    "stp x29, x30, [sp, -16]!\n mov x29, 1\n blr x0\n ldp x29, x30, [sp], 16\n ret\n");

ASSEMBLY_FUNCTION(
    frame_with_only_a_frame_pointer,
    "stp x29, x30, [sp, -64]!\n mov x29, sp\n blr x0\n ldp x29, x30, [sp], 64\n ret\n");

#endif

frame_function *const frame_functions[] = {frame_small, frame_twin, frame_medium, frame_variable,
                                           frame_realigned};
const size_t frame_function_count = sizeof frame_functions / sizeof *frame_functions;
