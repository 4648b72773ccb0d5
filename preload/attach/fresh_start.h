/* Nothing is seen between two attaches, so each starts without what the one before has learnt.
 * Call these only while the hooks do nothing. */
#pragma once

#include <stdbool.h>

#include "preload/format/attaching.h"

/* Forgets the blocks and the mappings, and stops the threads' timers. The recording stays as it is.
 */
void fresh_start_let_go(void);

/* Makes each thread start again at its next hook. Returns false if one is still inside our code. */
bool fresh_start_threads(void);

/* Makes the recording tell of this process alone, and of nothing that it has done. */
void fresh_start_recording(const struct attach_request *request);

/* Counts the times, and the open descriptors, from now on. */
void fresh_start_counting(const struct attach_request *request);
