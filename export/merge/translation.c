/* Strings and code, which the traces of a merge share. */
#include "export/merge/input.h"
#include "symbolize/base/memory.h"

static frame_id *translate_frames(const struct translation *translation)
{
    const struct model *from = translation->from;
    struct model *to = &translation->merge->model;
    const string_id *strings = translation->strings;
    frame_id *frames = xcalloc(from->frames.count, sizeof *frames);
    for (frame_id id = 1; id < from->frames.count; id++) {
        struct model_frame frame = from->frames.items[id];
        const struct model_module *module = &from->modules.items[frame.module];
        if (frame.module)
            frame.module = model_add_module(
                to, (struct model_module){strings[module->path], strings[module->build_id]});
        frame.function = strings[frame.function];
        frame.file = strings[frame.file];
        frames[id] = model_add_frame(to, frame);
    }
    return frames;
}

struct translation translation_open(struct merge *merge, const struct merge_input *input,
                                    struct model *from)
{
    struct translation translation = {merge, input, from,
                                      xcalloc(from->strings.count, sizeof(string_id)),
                                      xcalloc(from->stacks.count, sizeof(stack_id))};
    for (string_id id = 1; id < from->strings.count; id++)
        translation.strings[id] = model_add_string(&merge->model, model_string(from, id));

    frame_id *frames = translate_frames(&translation);
    VEC(frame_id) levels = {0};
    for (stack_id id = 1; id < from->stacks.count; id++) {
        const struct model_stack *stack = &from->stacks.items[id];
        levels.count = 0;
        for (uint32_t level = 0; level < stack->depth; level++)
            VEC_PUSH(&levels, frames[from->stack_frames.items[stack->first + level]]);
        translation.stacks[id] =
            model_add_stack(&merge->model, levels.items, levels.count, frames[stack->caller]);
    }
    VEC_FREE(&levels);
    free(frames);
    return translation;
}

void translation_close(struct translation *translation)
{
    free(translation->strings);
    free(translation->stacks);
}
