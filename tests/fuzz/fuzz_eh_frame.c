/* Takes the input first as a module's .eh_frame_hdr and .eh_frame, and then, since few inputs get
 * past those, as one function's call-frame program. */
#include "tests/unwind/refuse.h"
#include "unwind/registers.h"
#include "unwind/rule.h"
#include "unwind/unwind.h"

#include "unwind/restore.h"
#include <dwarf.h>
#include <stdlib.h>

enum { STACK_WORDS = 64, FUNCTION_BYTES = 64 };

static struct cfi_machine machine;

/* A cached rule must lead where the whole row does. */
static void check_rule(struct rule rule, const struct registers *callee,
                       const struct registers *caller)
{
    if (rule.kind > RULE_FROM_FP)
        return;
    uintptr_t base = callee->values[rule.kind == RULE_FROM_SP ? ARCH_SP : ARCH_FP], fp;
    uintptr_t cfa = base + (uintptr_t)rule.cfa_offset, slot = rule_return_slot(rule, base, cfa);
    if (caller->values[ARCH_SP] != cfa ||
        caller->values[ARCH_PC] != arch_code_address(stack_word(slot)))
        abort();
    if (registers_get(caller, ARCH_FP, &fp) &&
        fp != (rule.fp_words ? stack_word(rule_fp_slot(rule, slot)) : callee->values[ARCH_FP]))
        abort();
}

static void step_from(uintptr_t address)
{
    static uintptr_t words[STACK_WORDS];
    struct stack_bounds bounds = {.low = (uintptr_t)words,
                                  .high = (uintptr_t)(words + STACK_WORDS)};
    struct registers callee = {0}, caller;
    for (unsigned i = 0; i < STACK_WORDS; i++)
        words[i] = (uintptr_t)&words[i * 5 % STACK_WORDS];
    for (unsigned i = 0; i < ARCH_REGISTERS; i++)
        registers_set(&callee, i, (uintptr_t)&words[i]);
    if (!cfi_run(&machine, address))
        return;
    struct rule rule = rule_from_row(&machine);
    if (registers_of_caller(&machine, &bounds, &callee, &caller))
        check_rule(rule, &callee, &caller);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    /* With no probes, a read outside the pretended stack is refused. */
    unwind_route_system_calls(refuse_system_call);
    uintptr_t start = (uintptr_t)data;
    const struct eh_frame_tables tables = {start, start + size, start};
    for (uintptr_t address = start; address < start + FUNCTION_BYTES; address += 21)
        if (eh_frame_find(&tables, address, &machine.entry))
            step_from(address);

    static const uint8_t common[] = {DW_CFA_def_cfa, ARCH_SP, 8, DW_CFA_offset + ARCH_RA, 1};
    machine.entry =
        (struct eh_frame_entry){.common_program = {common, common + sizeof common, false},
                                .program = {data, data + size, false},
                                .code_factor = 1,
                                .data_factor = (uint64_t)-8,
                                .return_register = ARCH_RA};
    step_from(FUNCTION_BYTES);
    return 0;
}
