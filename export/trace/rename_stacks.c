/* Each old frame becomes one or more new ones, and the stacks and their callers follow. */
#include "export/model/naming.h"
#include "export/trace/renaming.h"
#include "symbolize/base/memory.h"

enum { MAX_INLINED = 48 };

/* Old frame i has become frames.items[starts[i]] up to frames.items[starts[i + 1]]. */
struct expansion {
    frame_list frames;
    size_t *starts;
};

static uint64_t place_of(const struct model_frame *frame)
{
    return hash_mix(frame->module, hash_mix(0, frame->offset));
}

/* As in a conversion, a runtime's frames get names but no lines. */
static bool look_up(struct renaming *renaming, struct model_frame frame, frame_list *out)
{
    struct model *model = renaming->model;
    bool runtime =
        runtime_owns_module(model_string(model, model->modules.items[frame.module].path));
    bool unnamed = frame.flags & FRAME_UNNAMED;
    if (runtime && !unnamed)
        return false;
    struct symbol_frame found[MAX_INLINED];
    size_t count = symbol_lookup_code(renaming_symbols(renaming, frame.module), frame.offset - 1,
                                      runtime ? SYMBOL_NAMES : SYMBOL_LINES, found, MAX_INLINED);
    bool better = found[0].file || (unnamed && found[count - 1].function);
    struct module_outcome *outcome = &renaming->modules[frame.module].outcome;
    outcome->lacking++;
    outcome->improved += better;
    outcome->unnamed += unnamed && !(better && found[count - 1].function);
    frame.flags &= frame.flags & FRAME_INSTALLED ? FRAME_INSTALLED | FRAME_RUNTIME : 0;
    frame.flags |= (unnamed ? FRAME_UNNAMED : 0) | (runtime ? FRAME_RUNTIME : 0);
    naming_add_frames(model, frame, found, better ? count : 0, out);
    return better;
}

static struct expansion expand_frames(struct renaming *renaming)
{
    const struct model *old = &renaming->old;
    size_t count = old->frames.count;
    struct expansion expansion = {{xcalloc(count, sizeof(frame_id)), 0, count},
                                  xcalloc(count + 1, sizeof(size_t))};
    /* These had debug data already, and each of their frames is only a part of its address. */
    struct map has_inlined = {0};
    VEC_EACH (frame, &old->frames)
        if (frame->inline_depth)
            *map_slot(&has_inlined, place_of(frame)) = 1;

    for (frame_id id = 1; id < old->frames.count; id++) {
        struct model_frame frame = old->frames.items[id];
        bool lacking = frame.module && !frame.file && !map_get(&has_inlined, place_of(&frame));
        if (!lacking || !look_up(renaming, frame, &expansion.frames)) {
            frame_id same = model_add_frame(renaming->model, frame);
            VEC_PUSH(&expansion.frames, same);
        }
        expansion.starts[id + 1] = expansion.frames.count;
    }
    map_free(&has_inlined);
    return expansion;
}

static void append(const struct expansion *expansion, frame_id old, frame_list *out)
{
    for (size_t i = expansion->starts[old]; i < expansion->starts[old + 1]; i++)
        VEC_PUSH(out, expansion->frames.items[i]);
}

static stack_id rebuild(struct renaming *renaming, const struct expansion *expansion,
                        const struct model_stack *stack)
{
    frame_list frames = {0}, candidates = {0};
    bool caller_shown = false;
    for (uint32_t i = 0; i < stack->depth; i++) {
        frame_id old = renaming->old.stack_frames.items[stack->first + i];
        caller_shown |= old == stack->caller;
        append(expansion, old, &frames);
    }
    /* A caller that the stack pattern hides is further in than any of the program's
     * shown frames. */
    if (!caller_shown)
        append(expansion, stack->caller, &candidates);
    VEC_EACH (frame, &frames)
        VEC_PUSH(&candidates, *frame);
    frame_id caller = stack->caller ? naming_caller(renaming->model, &candidates) : 0;
    stack_id id = model_add_stack(renaming->model, frames.items, frames.count, caller);
    VEC_FREE(&candidates);
    VEC_FREE(&frames);
    return id;
}

void rename_stacks(struct renaming *renaming)
{
    const struct model *old = &renaming->old;
    struct expansion expansion = expand_frames(renaming);
    renaming->new_stacks = xcalloc(old->stacks.count, sizeof(stack_id));
    for (stack_id id = 1; id < old->stacks.count; id++)
        renaming->new_stacks[id] = rebuild(renaming, &expansion, &old->stacks.items[id]);
    VEC_FREE(&expansion.frames);
    free(expansion.starts);
}
