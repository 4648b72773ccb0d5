/* One step of a walk, from a frame to its caller. */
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

/* Finds step[1] from step->rule, for any rule and on any stack, and returns false if there is no
 * caller. The steps from `first` to `step` are the walk so far. */
bool step_carefully(struct stepper *stepper, const struct step *first, struct step *step);
