/* The general way from a frame to its caller, with every register. It is slow, and only used for
 * frames that no cached rule can describe. */
#pragma once

#include "unwind/registers.h"

/* Applies machine->row. Returns false unless the caller's pc and stack pointer could be found. */
bool registers_of_caller(const struct cfi_machine *machine, struct stack_bounds *bounds,
                         const struct registers *callee, struct registers *caller);

/* Loads what the kernel saved for a signal handler that returns with the stack pointer at `sp`. */
bool registers_before_signal(struct stack_bounds *bounds, uintptr_t sp,
                             struct registers *registers);
