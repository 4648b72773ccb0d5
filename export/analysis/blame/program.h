/* Which frames of a stack are the program's own, and how to show one. */
#pragma once

#include "export/analysis/blame/names.h"
#include "export/model/model.h"

/* What has been worked out about a model's functions and modules. */
struct program {
    const struct model *model;
    struct functions *functions; /* filled in as frames are asked about */
    uint8_t *name_classes;       /* by string; 0 until asked for */
    uint8_t *module_traits;      /* by module */
    bool has_scripts;
};

void program_init(struct program *program, const struct model *model);
void program_free(struct program *program);

/* The frame at a depth, from the innermost; 0 past the outermost. */
static inline frame_id stack_frame(const struct model *model, stack_id id, uint32_t depth)
{
    const struct model_stack *stack = &model->stacks.items[id];
    return depth < stack->depth ? model->stack_frames.items[stack->first + depth] : 0;
}

/* Of its function, for showing. Two functions may have one name: program_function tells. */
static inline const char *frame_name(const struct model *model, frame_id frame)
{
    return model_string(model, model->frames.items[frame].function);
}

/* The same for all the frames in one function, even in stripped code. */
static inline string_id frame_whole_function(const struct model *model, frame_id id)
{
    const struct model_frame *frame = &model->frames.items[id];
    return frame->whole_function ? frame->whole_function : frame->function;
}

/* A function's identity, which is its module, its source file and its name. 0 is for frame 0. */
typedef uint32_t function_id;
function_id program_function(const struct program *program, frame_id frame);

static inline function_id program_function_at(const struct program *program, stack_id stack,
                                              uint32_t depth)
{
    return program_function(program, stack_frame(program->model, stack, depth));
}

/* What gets a finding, or a row in a ranking, of its own: a function, or else one line at the top
 * level of a script. */
uint32_t program_unit(const struct program *program, frame_id frame);

/* Whether the runtime made the call for itself, as an allocator does when it maps memory. */
static inline bool stack_is_runtimes_own(const struct model *model, stack_id stack)
{
    unsigned flags = model->frames.items[stack_frame(model, stack, 0)].flags;
    return flags & FRAME_RUNTIME && !(flags & (FRAME_INLINED | FRAME_ENGINE | FRAME_INSTALLED));
}

enum { NO_DEPTH = 1 << 30 };

/* The depth of the innermost frame outside the runtime and, if the program has a named frame
 * further out, outside the libraries that came without their source. In a script's stack, the
 * user's own line. NO_DEPTH if there is none. */
uint32_t program_first_own(const struct program *program, stack_id stack);
/* The frame at that depth, or 0. */
frame_id program_own_frame(const struct program *program, stack_id stack);
/* The user's own frame at or beyond a depth, or NO_DEPTH if no script is there. */
uint32_t program_own_in_script(const struct program *program, stack_id stack, uint32_t depth);
/* A stripped module still names what it exports. Returns the depth of such a frame just
 * outside an unnamed one, or else `depth`. program_first_own includes this step. */
uint32_t program_nearest_named(const struct program *program, stack_id stack, uint32_t depth);
/* The depth of the next frame outwards that is in another function and not the runtime's. */
uint32_t program_next_own(const struct program *program, stack_id stack, uint32_t depth);
/* The outermost frame of the program's own, or 0: `main`, or what a thread was started with. */
frame_id program_start_function(const struct program *program, stack_id stack);
/* The last function outside the runtime that was passed on the way out to a depth, or 0. */
frame_id program_via(const struct program *program, stack_id stack, uint32_t depth);
/* The innermost depth at which a frame's function is on the stack, or NO_DEPTH. */
uint32_t program_find(const struct program *program, stack_id stack, frame_id frame);
/* Whether a frame's function is certainly not on the stack. */
bool program_has_returned(const struct program *program, frame_id id, stack_id stack);

enum name_class program_name_class(const struct program *program, frame_id frame);
bool program_is_main(const struct program *program, frame_id frame);
/* Whether its module has neither source lines nor all of its names. */
bool program_is_stripped(const struct program *program, frame_id frame);

struct place {
    char text[400];
};

/* "function file:line (via wrapper)", as far as these are known. `via` may be 0. */
struct place frame_place(const struct model *model, frame_id frame, frame_id via);
struct place frame_place_as(const struct model *model, frame_id id, const char *function,
                            frame_id via);
#define PLACE(model, frame, via) (frame_place(model, frame, via).text)
