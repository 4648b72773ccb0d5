/* Makes one list of places from a native stack and a script's frames.
 *
 * A script's frames stand where the interpreter evaluates them. Beyond the innermost of them the
 * interpreter's own frames say nothing, and are left out. */
#pragma once

#include "preload/stacks/scripts.h"

/* For the thread's latest walks, whose native frames are in its scratch space. Writes the places to
 * thread->script->places, returns their number, and corrects `truncated`. */
unsigned splice_frames(struct thread *thread, unsigned native_depth, bool *truncated);
