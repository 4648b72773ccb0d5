#include "unwind/frame_pointer.h"

#include "unwind/object.h"

enum { LARGEST_FRAME_BYTES = 1 << 20 }; /* on a stack of unknown bounds */

/* Whether a frame record could be at `fp`, further out on the stack that holds `sp`. */
static bool is_on_same_stack(const struct stack_bounds *bounds, uintptr_t sp, uintptr_t fp)
{
    if (fp % WORD_BYTES || fp < sp)
        return false;
    if (bounds_hold(bounds, sp))
        return bounds_hold(bounds, fp) && bounds_hold(bounds, fp + WORD_BYTES);
    return fp - sp < LARGEST_FRAME_BYTES && !bounds_hold(bounds, fp);
}

/* Go calls C on the thread's stack, and leaves the frame pointer on the goroutine's. That holds for
 * a walk's first Go frame only: the scheduler's leads to a goroutine that it has left. A call back
 * from C leads home again. Go never unmaps a stack, so a probe of one stays true. */
static bool go_changes_stack(const struct stack_bounds *bounds, const struct step *first,
                             const struct step *step)
{
    if (step->rule.kind != RULE_GO || step->fp % WORD_BYTES ||
        bounds_hold(bounds, step->sp) == bounds_hold(bounds, step->fp))
        return false;
    while (first < step && (first->rule.kind != RULE_GO || first[1].rule.kind == RULE_SIGNAL))
        first++;
    return first == step || bounds_hold(bounds, step->fp);
}

/* Any pointer outside the modules could be to generated code, so it needs more to speak for it: a
 * callee that is generated too, or a frame record of its own. */
static bool is_believable(const struct stack_bounds *bounds, const struct step *callee,
                          const struct step *caller)
{
    if (caller->rule.kind != RULE_GENERATED)
        return caller->rule.kind != RULE_LOST;
    return callee->rule.kind != RULE_GO && !bounds_hold(bounds, caller->pc) &&
           (callee->rule.kind == RULE_GENERATED ||
            is_on_same_stack(bounds, caller->sp, caller->fp));
}

/* Where a call pushes nothing, a frame record may be anywhere in its frame. The caller's tables say
 * where its own record is, and so where its stack pointer was. */
static bool correct_stack_pointer(struct step *caller)
{
    if (ARCH_CALL_PUSHES_RETURN_ADDRESS || caller->rule.kind != RULE_FROM_SP ||
        !caller->rule.fp_words)
        return false;
    uintptr_t sp = caller->fp - rule_fp_slot(caller->rule, caller->rule.ra_offset);
    if (sp - caller->sp < LARGEST_FRAME_BYTES)
        caller->sp = sp;
    return true;
}

/* Go's scheduler signals its threads so often that a second signal comes before the handler of the
 * first has set its frame pointer. */
static bool leave_unstarted_handler(struct stepper *stepper, struct step *step)
{
    uintptr_t pc;
    if (!ARCH_CALL_PUSHES_RETURN_ADDRESS || !bounds_read(&stepper->bounds, step->sp, &pc) ||
        rule_for(pc, rule_epoch, &stepper->machine).kind != RULE_SIGNAL)
        return false;
    step[1] = (struct step){.pc = pc, .sp = step->sp + WORD_BYTES, .fp = step->fp};
    return true;
}

bool frame_pointer_step(struct stepper *stepper, const struct step *first, struct step *step)
{
    struct stack_bounds *bounds = &stepper->bounds;
    if (step == first && step->rule.kind == RULE_GO && leave_unstarted_handler(stepper, step))
        return true;
    if (!is_on_same_stack(bounds, step->sp, step->fp) && !go_changes_stack(bounds, first, step)) {
        if (step->rule.kind != RULE_GO)
            step->rule.kind = RULE_LOST;
        return false;
    }
    struct step caller = {.sp = step->fp + RECORD_BYTES};
    if (!bounds_read(bounds, step->fp, &caller.fp) ||
        !bounds_read(bounds, step->fp + WORD_BYTES, &caller.pc))
        return false;
    caller.pc = arch_code_address(caller.pc);
    caller.rule = rule_for(caller.pc, rule_epoch, &stepper->machine);
    if (!is_believable(bounds, step, &caller))
        return false;
    bool is_reusable = !correct_stack_pointer(&caller) && bounds_hold(bounds, step->fp);
    if (!is_reusable && step->rule.kind != RULE_GO)
        step->rule.kind = RULE_GENERAL;
    step[1] = caller;
    return true;
}
