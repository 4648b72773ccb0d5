#include "unwind/cfi.h"

#include <dwarf.h>

enum {
    OPERAND_MASK = 0x3f,    /* of the three opcodes that carry their operand */
    NEGATE_RA_STATE = 0x2d, /* aarch64: the return address is signed from here on, or not */
    NEGATE_RA_STATE_PC = 0x2c,
    UNTRACKED_REGISTER = 0xff,
};

static struct cfi_location with_offset(enum cfi_kind kind, uint64_t offset)
{
    if ((int64_t)offset != (int32_t)offset)
        return (struct cfi_location){.kind = CFI_UNDEFINED};
    return (struct cfi_location){.kind = kind, .offset = (int32_t)offset};
}

static struct cfi_location in_register(uint64_t base, uint64_t offset)
{
    struct cfi_location location = with_offset(CFI_IN_REGISTER, offset);
    location.base = base < ARCH_REGISTERS ? (uint8_t)base : UNTRACKED_REGISTER;
    return location;
}

static struct cfi_location read_expression(struct cfi_machine *machine, enum cfi_kind kind)
{
    struct cursor code = cursor_take(&machine->code, cursor_uleb(&machine->code));
    if (cursor_left(&code) > UINT16_MAX)
        kind = CFI_UNDEFINED;
    struct cfi_location location =
        with_offset(kind, (uint64_t)(code.at - machine->entry.program.at));
    location.expression_bytes = (uint16_t)cursor_left(&code);
    return location;
}

static uint64_t read_factored(struct cfi_machine *machine, bool is_signed)
{
    return cursor_leb128(&machine->code, is_signed) * machine->entry.data_factor;
}

static struct cfi_location read_location(struct cfi_machine *machine, unsigned opcode,
                                         uint64_t number)
{
    switch (opcode) {
    case DW_CFA_offset_extended:
    case DW_CFA_offset_extended_sf:
        return with_offset(CFI_AT_OFFSET,
                           read_factored(machine, opcode == DW_CFA_offset_extended_sf));
    case DW_CFA_GNU_negative_offset_extended:
        return with_offset(CFI_AT_OFFSET, -read_factored(machine, false));
    case DW_CFA_val_offset:
    case DW_CFA_val_offset_sf:
        return with_offset(CFI_IS_OFFSET, read_factored(machine, opcode == DW_CFA_val_offset_sf));
    case DW_CFA_register:
        return in_register(cursor_uleb(&machine->code), 0);
    case DW_CFA_expression:
        return read_expression(machine, CFI_AT_EXPRESSION);
    case DW_CFA_val_expression:
        return read_expression(machine, CFI_IS_EXPRESSION);
    case DW_CFA_restore_extended:
        return machine->initial.registers[number < ARCH_REGISTERS ? number : 0];
    case DW_CFA_same_value:
        return (struct cfi_location){.kind = CFI_SAME};
    case DW_CFA_undefined:
        return (struct cfi_location){.kind = CFI_UNDEFINED};
    default:
        cursor_fail(&machine->code);
        return (struct cfi_location){.kind = CFI_UNDEFINED};
    }
}

static void define_register(struct cfi_machine *machine, unsigned opcode, uint64_t number)
{
    struct cfi_location location = read_location(machine, opcode, number);
    if (number < ARCH_REGISTERS)
        machine->row.registers[number] = location;
}

/* Returns false if the opcode is not about the CFA. */
static bool define_cfa(struct cfi_machine *machine, unsigned opcode)
{
    struct cursor *code = &machine->code;
    struct cfi_location *cfa = &machine->row.cfa;
    uint64_t base = cfa->base, offset = (uint64_t)cfa->offset;
    switch (opcode) {
    case DW_CFA_def_cfa:
    case DW_CFA_def_cfa_sf:
        base = cursor_uleb(code);
        offset = opcode == DW_CFA_def_cfa ? cursor_uleb(code) : read_factored(machine, true);
        break;
    case DW_CFA_def_cfa_register:
        base = cursor_uleb(code);
        break;
    case DW_CFA_def_cfa_offset:
        offset = cursor_uleb(code);
        break;
    case DW_CFA_def_cfa_offset_sf:
        offset = read_factored(machine, true);
        break;
    case DW_CFA_def_cfa_expression:
        *cfa = read_expression(machine, CFI_IS_EXPRESSION);
        return true;
    default:
        return false;
    }
    /* Changing half of the definition only makes sense if there is another half. */
    if (cfa->kind == CFI_IN_REGISTER || opcode == DW_CFA_def_cfa || opcode == DW_CFA_def_cfa_sf)
        *cfa = in_register(base, offset);
    else
        cfa->kind = CFI_UNDEFINED;
    return true;
}

static void execute_extended(struct cfi_machine *machine, unsigned opcode)
{
    struct cursor *code = &machine->code;
    switch (opcode) {
    case DW_CFA_nop:
    case NEGATE_RA_STATE: /* the walk strips every return address */
    case NEGATE_RA_STATE_PC:
        break;
    case DW_CFA_GNU_args_size:
        cursor_uleb(code);
        break;
    case DW_CFA_set_loc:
        machine->address = eh_frame_read_address(code, machine->entry.address_encoding);
        break;
    case DW_CFA_advance_loc1:
    case DW_CFA_advance_loc2:
    case DW_CFA_advance_loc4:
        machine->address += cursor_unsigned(code, 1u << (opcode - DW_CFA_advance_loc1)) *
                            machine->entry.code_factor;
        break;
    case DW_CFA_remember_state:
        if (machine->remembered_count < CFI_REMEMBERED_ROWS)
            machine->remembered[machine->remembered_count++] = machine->row;
        else
            cursor_fail(code);
        break;
    case DW_CFA_restore_state:
        if (machine->remembered_count > 0)
            machine->row = machine->remembered[--machine->remembered_count];
        else
            cursor_fail(code);
        break;
    default:
        if (!define_cfa(machine, opcode))
            define_register(machine, opcode, cursor_uleb(code));
    }
}

static bool execute(struct cfi_machine *machine, const struct cursor *program, uintptr_t address)
{
    machine->code = *program;
    while (cursor_left(&machine->code) && machine->address <= address) {
        unsigned opcode = *machine->code.at++, operand = opcode & OPERAND_MASK;
        if (opcode - operand == DW_CFA_advance_loc)
            machine->address += operand * machine->entry.code_factor;
        else if (opcode - operand == DW_CFA_offset)
            define_register(machine, DW_CFA_offset_extended, operand);
        else if (opcode - operand == DW_CFA_restore)
            define_register(machine, DW_CFA_restore_extended, operand);
        else
            execute_extended(machine, opcode);
    }
    return !machine->code.failed;
}

bool cfi_run(struct cfi_machine *machine, uintptr_t address)
{
    machine->initial = (struct cfi_row){.cfa.kind = CFI_UNDEFINED};
    machine->row = machine->initial;
    machine->remembered_count = 0;
    machine->address = machine->entry.function_start;
    if (machine->entry.return_register >= ARCH_REGISTERS ||
        !execute(machine, &machine->entry.common_program, address))
        return false;
    machine->initial = machine->row;
    return execute(machine, &machine->entry.program, address);
}
