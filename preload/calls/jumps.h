/* Calls that never return: those left by a jump, an exception or a cancellation. */
#pragma once

#include "preload/thread/thread.h"

/* Ends the pending calls from `level` up. */
void jumps_abandon_calls(struct thread *thread, uint32_t level);

/* Call before a longjmp, which may leave a real call, or our own code from a signal handler. */
void jumps_note(void);
