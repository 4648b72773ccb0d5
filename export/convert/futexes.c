#include "export/convert/futexes.h"

#include <fnmatch.h>

#include "symbolize/base/memory.h"

enum verdict { UNKNOWN, LOCK, NO_LOCK };

static const struct model_frame *frame_at(const struct model *model, stack_id stack, uint32_t depth)
{
    return &model->frames
                .items[model->stack_frames.items[model->stacks.items[stack].first + depth]];
}

static bool is_named(const struct model *model, const struct model_frame *frame,
                     const char *pattern)
{
    return fnmatch(pattern, model_string(model, frame->function), 0) == 0;
}

/* A channel has a lock inside, but whoever waits there waits for the channel. Where the program was
 * stripped, or the runtime's code inlined without debug data, names tell nothing. */
static enum verdict judge_by_names(const struct model *model, stack_id stack)
{
    uint32_t depth = 0, end = model->stacks.items[stack].depth;
    if (!end || frame_at(model, stack, 0)->flags & (FRAME_UNNAMED | FRAME_MARKER))
        return UNKNOWN;
    bool is_lock = false;
    for (; depth < end && frame_at(model, stack, depth)->flags & FRAME_RUNTIME; depth++) {
        if (is_named(model, frame_at(model, stack, depth), "std::sync::mp[ms]c::*"))
            return NO_LOCK;
        is_lock |= is_named(model, frame_at(model, stack, depth), "std::sys*_contended");
    }
    if (depth)
        return is_lock ? LOCK : NO_LOCK;
    for (; depth < end; depth++)
        if (is_named(model, frame_at(model, stack, depth), "std::sys*"))
            return UNKNOWN;
    return NO_LOCK;
}

struct reader_call futex_judge(struct reader *reader, process_id process,
                               const struct reader_call *call, ref stack)
{
    if (call->action != ACTION_FUTEX_LOCK)
        return *call;
    uint32_t known = map_get(&reader->futex_verdicts, stack);
    enum verdict verdict =
        known ? known - 1 : judge_by_names(reader->model, reader_stack(reader, process, stack));
    *map_slot(&reader->futex_verdicts, stack) = verdict + 1;
    if (verdict == LOCK || (verdict == UNKNOWN && call->category == CATEGORY_LOCK))
        return (struct reader_call){call->name, CATEGORY_LOCK, ACTION_FUTEX_LOCK, 0};
    return (struct reader_call){call->name, CATEGORY_WAIT, ACTION_OTHER, TRAIT_AWAITS_POST};
}

/* The depth of the outermost frame of the program's own among the first `count`, or `count`. */
static uint32_t outermost_own(const struct model *model, stack_id stack, uint32_t count)
{
    for (uint32_t depth = count; depth-- > 0;)
        if (!(frame_at(model, stack, depth)->flags & FRAME_RUNTIME))
            return depth;
    return count;
}

/* A function that unlocks by a tail call is missing from the stack of its unlock. That stack then
 * has no frame of the program's that the context lacks, and the context shows the function. */
stack_id futex_holder_stack(struct model *model, stack_id unlock, stack_id context)
{
    struct model_stack whole = model->stacks.items[context];
    uint32_t in_unlock = model->stacks.items[unlock].depth, in_context = whole.depth;
    while (in_unlock && in_context &&
           frame_at(model, unlock, in_unlock - 1) == frame_at(model, context, in_context - 1)) {
        in_unlock--;
        in_context--;
    }
    uint32_t callee = outermost_own(model, context, in_context);
    if (outermost_own(model, unlock, in_unlock) < in_unlock || callee == in_context)
        return unlock;
    size_t bytes = (whole.depth - callee) * sizeof(frame_id);
    frame_id *frames = xmemdup(&model->stack_frames.items[whole.first + callee], bytes, bytes);
    stack_id holder = model_add_stack(model, frames, whole.depth - callee, frames[0]);
    free(frames);
    return holder;
}
