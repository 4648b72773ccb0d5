/* The general way from a frame to its caller, with every register. It is slow, and only used for
 * frames that no cached rule can describe. */
#pragma once

#include "unwind/bounds.h"
#include "unwind/cfi.h"

struct registers {
    uint64_t known; /* a bit for each */
    uintptr_t values[ARCH_REGISTERS];
    bool interrupted; /* ARCH_PC holds the next instruction to run, not a return address */
};

static inline void registers_set(struct registers *registers, unsigned number, uintptr_t value)
{
    registers->values[number] = value;
    registers->known |= (uint64_t)1 << number;
}

static inline bool registers_get(const struct registers *registers, uint64_t number,
                                 uintptr_t *value)
{
    if (number >= ARCH_REGISTERS || !(registers->known >> number & 1))
        return false;
    *value = registers->values[number];
    return true;
}

/* Applies machine->row. Returns false unless the caller's pc and stack pointer could be found. */
bool registers_of_caller(const struct cfi_machine *machine, struct stack_bounds *bounds,
                         const struct registers *callee, struct registers *caller);

/* Loads what the kernel saved for a signal handler that returns with the stack pointer at `sp`. */
bool registers_before_signal(struct stack_bounds *bounds, uintptr_t sp,
                             struct registers *registers);
