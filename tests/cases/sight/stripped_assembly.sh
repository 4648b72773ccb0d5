#!/bin/bash
# about: In a stripped library, a symbol without a size does not name the static function that follows it.
. "${0%/*}/stacks.bash"
[ "$(uname -m)" = x86_64 ] || exit 0
cat >routines.s <<'END'
.macro calling name, bytes, callee
\name:
    .cfi_startproc
    sub $8, %rsp
    .cfi_adjust_cfa_offset 8
    mov $\bytes, %edi
    call \callee
    add $8, %rsp
    .cfi_adjust_cfa_offset -8
    ret
    .cfi_endproc
.endm
.globl exported
calling exported, 0, hidden
calling hidden, 87000, malloc@PLT
.section .note.GNU-stack, "", @progbits
END
cc -shared -s routines.s -o libroutines.so || fail "it does not build"
compile app -L. -lroutines -Wl,-rpath,"$work" <<'END'
void *exported(void);
int main(void) { return !exported(); }
END
trace ./app
expect "$(stack_of 87000)" '*;main;exported;libroutines.so+0x*'
