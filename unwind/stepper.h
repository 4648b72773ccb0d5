/* The frames of a walk, and what it needs to find the next. */
#pragma once

#include "unwind/registers.h"
#include "unwind/rule.h"

struct step {
    uintptr_t pc, sp, fp; /* pc is as in unwind_frames() */
    /* How the caller was found. RULE_SIGNAL and above also stand for any step that read outside
     * the thread's own stack: such steps are never reused. */
    struct rule rule;
};

/* Whether a frame that gave no caller is known to have none. */
static inline bool step_is_outermost(const struct step *step)
{
    return step->rule.kind == RULE_END || (step->rule.kind == RULE_GO && !step->fp);
}

struct stepper {
    struct stack_bounds bounds;
    const struct step *tracked; /* the step that `registers` belongs to, or NULL */
    struct registers registers, next_registers;
    struct cfi_machine machine;
};
