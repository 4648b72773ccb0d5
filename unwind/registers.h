/* The registers of a frame, as far as they are known. */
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
