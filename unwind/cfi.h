/* Runs call-frame programs, which tell where a function keeps its caller's registers. */
#pragma once

#include "unwind/arch.h"
#include "unwind/eh_frame_lookup.h"

enum cfi_kind {
    CFI_SAME,
    CFI_UNDEFINED,
    CFI_AT_OFFSET,     /* stored at the CFA plus `offset` */
    CFI_IS_OFFSET,     /* equal to the CFA plus `offset` */
    CFI_IN_REGISTER,   /* equal to register `base` plus `offset` */
    CFI_AT_EXPRESSION, /* stored where the expression points */
    CFI_IS_EXPRESSION,
};

struct cfi_location {
    uint8_t kind, base;
    uint16_t expression_bytes;
    int32_t offset; /* for an expression: of its code, from the entry's program */
};

/* The CFA (canonical frame address) is the caller's stack pointer at the call. */
struct cfi_row {
    struct cfi_location cfa, registers[ARCH_REGISTERS];
};

enum { CFI_REMEMBERED_ROWS = 4 };

/* Too large for a traced program's stack, so each walker has one. */
struct cfi_machine {
    struct eh_frame_entry entry;
    struct cfi_row row, initial, remembered[CFI_REMEMBERED_ROWS];
    unsigned remembered_count;
    uintptr_t address;
    struct cursor code;
};

/* Computes machine->row for the instruction at `address` from machine->entry. Returns false if the
 * program is malformed. */
bool cfi_run(struct cfi_machine *machine, uintptr_t address);

/* The same, having first found the entry among the loaded modules. */
static inline bool cfi_run_loaded(struct cfi_machine *machine, uintptr_t address)
{
    return eh_frame_find_loaded(address, &machine->entry) && cfi_run(machine, address);
}

static inline struct cursor cfi_expression(const struct cfi_machine *machine,
                                           struct cfi_location location)
{
    const uint8_t *code = machine->entry.program.at + location.offset;
    return (struct cursor){code, code + location.expression_bytes, false};
}
