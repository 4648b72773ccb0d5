/* One step of a walk, from a frame to its caller. */
#pragma once

#include "unwind/stepper.h"

/* Finds step[1] from step->rule, for any rule and on any stack, and returns false if there is no
 * caller. The steps from `first` to `step` are the walk so far. */
bool step_carefully(struct stepper *stepper, const struct step *first, struct step *step);
