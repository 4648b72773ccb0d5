#include "unwind/leave.h"

#include <string.h>

#include "unwind/restore.h"
#include "unwind/stepper.h"
#include "unwind/unwind.h"

enum { MAX_FRAMES = 16 };

_Static_assert((int)ARCH_REGISTERS <= UNWIND_MAX_REGISTERS, "room for every register");

static _Alignas(64) struct stepper stepper; /* which sorts it among the large variables */

static void store(const struct registers *registers, struct unwind_frame *frame)
{
    *frame = (struct unwind_frame){.stack_pointer = registers->values[ARCH_SP]};
    for (unsigned number = 0; number < ARCH_REGISTERS; number++)
        if (registers->known >> number & 1)
            frame->registers[number] = registers->values[number];
}

static __attribute__((noinline)) void walk(uintptr_t function, struct unwind_frame *frame)
{
    struct registers *registers = &stepper.registers;
    const struct unwind_origin origin = UNWIND_CALLER();
    registers->known = 0;
    registers_set(registers, ARCH_PC, origin.pc);
    registers_set(registers, ARCH_SP, origin.sp);
    registers_set(registers, ARCH_FP, origin.fp);
    bounds_attach(&stepper.bounds, 0);
    bounds_enter(&stepper.bounds, origin.sp);
    *frame = (struct unwind_frame){.stack_pointer = origin.sp};
    for (int count = 0; ARCH_SUPPORTED && count < MAX_FRAMES; count++) {
        if (!cfi_run_loaded(&stepper.machine, registers->values[ARCH_PC] - 1) ||
            !registers_of_caller(&stepper.machine, &stepper.bounds, registers,
                                 &stepper.next_registers))
            return;
        *registers = stepper.next_registers;
        bool is_last = stepper.machine.entry.function_start == function;
        if (is_last || count == 0)
            store(registers, frame);
        if (is_last)
            return;
    }
}

/* This frame saves every register, so the walk knows them all after its first step. */
__attribute__((noinline)) void unwind_leave(uintptr_t function, struct unwind_frame *frame)
{
    __builtin_unwind_init();
    walk(function, frame);
    /* Its padding has picked up words from the stack, and the scan for leaks would follow them. */
    memset(&stepper, 0, sizeof stepper);
    __asm__ volatile("" : : "r"(&stepper) : "memory"); /* no tail call, and no dead store */
}
