#include "unwind/restore.h"

#include "unwind/expression.h"

struct callee {
    const struct cfi_machine *machine;
    struct stack_bounds *bounds;
    const struct registers *registers;
};

/* `cfa` is NULL while the CFA itself is being found. */
static bool resolve(const struct callee *callee, struct cfi_location location, const uintptr_t *cfa,
                    uintptr_t *value)
{
    switch (location.kind) {
    case CFI_IN_REGISTER:
        if (!registers_get(callee->registers, location.base, value))
            return false;
        *value += (uintptr_t)location.offset;
        return true;
    case CFI_AT_OFFSET:
    case CFI_IS_OFFSET:
        if (!cfa)
            return false;
        *value = *cfa + (uintptr_t)location.offset;
        return location.kind == CFI_IS_OFFSET || bounds_read(callee->bounds, *value, value);
    case CFI_AT_EXPRESSION:
    case CFI_IS_EXPRESSION:
        return expression_evaluate(cfi_expression(callee->machine, location), callee->registers,
                                   callee->bounds, cfa, value) &&
               (location.kind == CFI_IS_EXPRESSION || bounds_read(callee->bounds, *value, value));
    default:
        return false;
    }
}

bool registers_of_caller(const struct cfi_machine *machine, struct stack_bounds *bounds,
                         const struct registers *callee, struct registers *caller)
{
    const struct callee frame = {machine, bounds, callee};
    uintptr_t cfa, value;
    if (!resolve(&frame, machine->row.cfa, NULL, &cfa))
        return false;

    caller->known = 0;
    for (unsigned number = 0; number < ARCH_REGISTERS; number++) {
        struct cfi_location location = machine->row.registers[number];
        if (location.kind == CFI_SAME && number == ARCH_SP)
            registers_set(caller, number, cfa);
        else if (location.kind == CFI_SAME ? registers_get(callee, number, &value)
                                           : resolve(&frame, location, &cfa, &value))
            registers_set(caller, number, value);
    }
    if (!registers_get(caller, ARCH_SP, &value) ||
        !registers_get(caller, machine->entry.return_register, &value))
        return false;
    caller->interrupted = machine->entry.is_signal_frame;
    if (!caller->interrupted) /* the call overwrote the caller's own return address */
        caller->known &= ~((uint64_t)1 << ARCH_RA);
    registers_set(caller, ARCH_PC, arch_code_address(value));
    return true;
}

bool registers_before_signal(struct stack_bounds *bounds, uintptr_t sp, struct registers *registers)
{
    for (unsigned number = 0; number < ARCH_REGISTERS; number++) {
        uintptr_t value;
        if (!bounds_read(bounds, sp + arch_signal_slot(number), &value))
            return false;
        registers_set(registers, number, value);
    }
    registers->interrupted = true;
    return true;
}
