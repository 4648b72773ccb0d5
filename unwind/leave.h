/* The calling thread's registers, as they will be once it has returned from some function. */
#pragma once

#include <stdint.h>

enum { UNWIND_MAX_REGISTERS = 33 };

struct unwind_frame {
    uint64_t stack_pointer;
    uint64_t registers[UNWIND_MAX_REGISTERS]; /* 0 for those that a call does not keep */
};

/* `function` is the start of one that is a few frames up the stack. If it is not found there, the
 * frame is the caller's own. One thread at a time may call this. */
void unwind_leave(uintptr_t function, struct unwind_frame *frame);
