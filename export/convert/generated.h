/* Frames of code that a process generated as it ran, and notes on stacks that fall short of the
 * user's function. An address in such code means something else in each process. */
#pragma once

#include "export/convert/base/reader.h"

enum { ENGINE_FLAGS = FRAME_RUNTIME | FRAME_ENGINE };

/* The frame for a return address outside the modules. */
frame_id generated_frame(struct reader *reader, process_id process, ref stack, uint64_t address);

/* For each stack with generated code or an engine's built-in function in it, innermost frame first.
 * `places` has one for each frame. Where it has a function of the user's script, the engine's own
 * frames become the runtime's. */
void generated_review_stack(struct reader *reader, process_id process, const uint64_t *places,
                            frame_list *frames);

/* Adds the notes. Call it once, after the totals have been read. */
void generated_finish(struct reader *reader);
