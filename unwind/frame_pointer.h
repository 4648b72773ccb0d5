/* Steps through code that has no unwind tables, by its frame pointer. Nothing says that such code
 * keeps one, so each step is checked before it is believed. */
#pragma once

#include "unwind/stepper.h"

/* As step_carefully(), for the rules of such code. */
bool frame_pointer_step(struct stepper *stepper, const struct step *first, struct step *step);
