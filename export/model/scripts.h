/* Stacks with a script's frames: which of them are the user's, and which came with Python. */
#pragma once

#include "export/model/model.h"

/* What stands at the innermost end of the stack that mapped one of the interpreter's arenas. */
#define SCRIPT_ARENA_NAME "[Python arenas]"

/* The flags of an interpreted frame. */
uint16_t script_frame_flags(const char *function, const char *file);

/* For a stack with a script's frames: marks the native frames of the interpreter, whose module has
 * this path, and of installed extensions. In other stacks they are all that there is to name. */
void script_mark_native_frames(struct model *model, frame_id *frames, size_t depth,
                               const char *interpreter);

/* The depth of the frame that the user would change, or `depth` if the stack has no script. */
size_t script_own_depth(const struct model *model, const frame_id *frames, size_t depth);

static inline bool script_is_arena(const struct model_frame *frame)
{
    return frame->flags & FRAME_INTERPRETED && !frame->file;
}
