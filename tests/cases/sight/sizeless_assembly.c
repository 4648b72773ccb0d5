// about: A hand-written routine has a global function symbol and call-frame directives, but no .size.
// truth: asm_scratch calls malloc for 86000 B.
// note: Needs x86-64.
// exit: 0
// leak: asm_scratch 86000
#include "tests/cases/case.h"

void *asm_scratch(void);
__asm__(".pushsection .text\n"
        ".globl asm_scratch\n"
        ".type asm_scratch, @function\n"
        "asm_scratch:\n"
        "    .cfi_startproc\n"
        "    sub $8, %rsp\n"
        "    .cfi_adjust_cfa_offset 8\n"
        "    mov $86000, %edi\n"
        "    call malloc@PLT\n"
        "    add $8, %rsp\n"
        "    .cfi_adjust_cfa_offset -8\n"
        "    ret\n"
        "    .cfi_endproc\n"
        ".popsection\n");

int main(void)
{
    CHECK(sink = asm_scratch());
    SAY("done");
    return 0;
}
