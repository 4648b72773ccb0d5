/* Steps through code that has no unwind tables, by its frame pointer. Nothing says that such code
 * keeps one, so each step is checked before it is believed. */
#pragma once

#include "unwind/stepper.h"

/* The rule for a frame that no table describes. */
struct rule frame_pointer_rule(uintptr_t frame);

/* As step_carefully(), for those rules. */
bool frame_pointer_step(struct stepper *stepper, const struct step *first, struct step *step);
