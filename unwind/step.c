#include "unwind/step.h"

#include "unwind/frame_pointer.h"
#include "unwind/restore.h"

/* Keeps a corrupt frame from leading the walk off the thread's stack, or in circles. Code that
 * switches stacks does lead from another stack back to the thread's. */
static bool is_plausible_caller(const struct stack_bounds *bounds, uintptr_t sp, uintptr_t cfa)
{
    bool arrives_home = cfa >= bounds->low && cfa <= bounds->high;
    return bounds_hold(bounds, sp) ? arrives_home && cfa > sp : arrives_home || cfa > sp;
}

static bool read_slot(struct stepper *stepper, struct step *step, uintptr_t slot, uintptr_t *value)
{
    if (!bounds_hold(&stepper->bounds, slot))
        step->rule.kind = RULE_GENERAL;
    return bounds_read(&stepper->bounds, slot, value);
}

static bool step_by_rule(struct stepper *stepper, struct step *step)
{
    const struct rule rule = step->rule;
    uintptr_t base = rule.kind == RULE_FROM_SP ? step->sp : step->fp;
    uintptr_t cfa = base + (uintptr_t)rule.cfa_offset;
    if (rule.kind == RULE_REALIGNED && !(is_plausible_caller(&stepper->bounds, step->sp, base) &&
                                         read_slot(stepper, step, cfa, &cfa)))
        return false;
    uintptr_t slot = rule_return_slot(rule, base, cfa), pc, fp = step->fp;
    if (!is_plausible_caller(&stepper->bounds, step->sp, cfa) ||
        !read_slot(stepper, step, slot, &pc))
        return false;
    if (rule.kind == RULE_REALIGNED && !read_slot(stepper, step, base, &fp))
        return false;
    if (rule.fp_words && !read_slot(stepper, step, rule_fp_slot(rule, slot), &fp))
        return false;
    step[1] = (struct step){.pc = arch_code_address(pc), .sp = cfa, .fp = fp};
    return true;
}

static void adopt_registers(struct stepper *stepper, struct step *step)
{
    const struct registers *registers = &stepper->registers;
    *step = (struct step){.pc = registers->values[ARCH_PC] + registers->interrupted,
                          .sp = registers->values[ARCH_SP]};
    registers_get(registers, ARCH_FP, &step->fp);
    stepper->tracked = step;
}

static void start_tracking(struct stepper *stepper, const struct step *step)
{
    struct registers *registers = &stepper->registers;
    registers->known = 0;
    registers_set(registers, ARCH_PC, step->pc);
    registers_set(registers, ARCH_SP, step->sp);
    registers_set(registers, ARCH_FP, step->fp);
    stepper->tracked = step;
}

/* Quick steps follow three registers only. The others are found by going over the same frames
 * again, from the latest one for which they are known. */
static bool step_in_general(struct stepper *stepper, const struct step *first, struct step *step)
{
    struct registers *registers = &stepper->registers;
    if (!stepper->tracked)
        start_tracking(stepper, first);
    for (const struct step *at = stepper->tracked; at <= step; at++) {
        if (!cfi_run_loaded(&stepper->machine, at->pc - 1) ||
            !registers_of_caller(&stepper->machine, &stepper->bounds, registers,
                                 &stepper->next_registers))
            return false;
        *registers = stepper->next_registers;
    }
    adopt_registers(stepper, step + 1);
    /* A function that was interrupted may have had nothing on the stack. */
    if (step[1].sp == step->sp)
        return step[1].pc != step->pc;
    return registers->interrupted || is_plausible_caller(&stepper->bounds, step->sp, step[1].sp);
}

bool step_carefully(struct stepper *stepper, const struct step *first, struct step *step)
{
    switch (step->rule.kind) {
    case RULE_END:
    case RULE_LOST:
        return false;
    case RULE_NO_TABLES:
    case RULE_GENERATED:
    case RULE_GO:
        if (!frame_pointer_step(stepper, first, step))
            return false;
        start_tracking(stepper, step + 1); /* nothing says where the other registers were saved */
        return true;
    case RULE_SIGNAL:
        if (!registers_before_signal(&stepper->bounds, step->sp, &stepper->registers))
            return false;
        adopt_registers(stepper, step + 1);
        return true;
    case RULE_GENERAL:
        return step_in_general(stepper, first, step);
    default:
        return step_by_rule(stepper, step);
    }
}
