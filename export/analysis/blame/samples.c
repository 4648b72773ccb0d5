#include "export/analysis/blame/samples.h"

#include "symbolize/base/text.h"

static const struct model_frame *frame_at(const struct model *model, stack_id stack, uint32_t depth)
{
    return &model->frames.items[stack_frame(model, stack, depth)];
}

/* The innermost frame outside the runtime, or else the innermost of all. */
static uint32_t sampled_depth(const struct model *model, stack_id stack)
{
    for (uint32_t depth = 0; depth < model->stacks.items[stack].depth; depth++)
        if (!(frame_at(model, stack, depth)->flags & (FRAME_RUNTIME | FRAME_MARKER)))
            return depth;
    return 0;
}

/* One frame stands for all those of a function without a name. If its bounds are not known, for
 * all those that one place has called. */
static frame_id representative(const struct model *model, const struct suspect *suspect,
                               struct map *firsts)
{
    const struct model_frame *frame = &model->frames.items[suspect->frame];
    frame_id caller = stack_frame(model, suspect->stack, suspect->depth + 1);
    if (!(frame->flags & FRAME_UNNAMED) || !(frame->whole_function || caller))
        return suspect->frame;
    uint64_t key = frame->whole_function ? 1ull << 31 | (uint64_t)frame->whole_function << 32
                                         : (uint64_t)caller << 32;
    uint32_t *first = map_slot(firsts, key | frame->module);
    return *first = *first ? *first : suspect->frame;
}

/* In a stripped module a sample goes by a near caller that has a name. */
void samples_blame(struct blame *blame)
{
    const struct model *model = blame->program->model;
    struct map firsts = {0};
    VEC_EACH (site, &model->totals.cpu_sites) {
        struct suspect suspect = {site, site->stack, .weight = (double)site->time_ns};
        suspect.depth = program_own_in_script(blame->program, site->stack, 0);
        if (suspect.depth == NO_DEPTH) {
            uint32_t depth = sampled_depth(model, site->stack);
            suspect.depth = program_nearest_named(blame->program, site->stack, depth);
            suspect.via = suspect.depth > depth ? stack_frame(model, site->stack, depth) : 0;
        } else {
            suspect.via = program_via(blame->program, site->stack, suspect.depth);
        }
        suspect.frame = stack_frame(model, site->stack, suspect.depth);
        suspect.frame = representative(model, &suspect, &firsts);
        VEC_PUSH(&blame->suspects, suspect);
    }
    map_free(&firsts);
}

/* What an interpreter runs for any line or any call says nothing about this one. */
static bool only_interprets(const struct model *model, const struct model_frame *frame)
{
    static const char *const prefixes[] = {"_PyEval_",
                                           "PyEval_",
                                           "_TAIL_CALL_",
                                           "_Py_Call",
                                           "_PyObject_Call",
                                           "PyObject_Call",
                                           "_PyObject_MakeTpCall",
                                           "cfunction_",
                                           "__Pyx_",
                                           "_PyCall",
                                           NULL};
    const char *name = model_string(model, frame->function);
    return frame->flags & FRAME_UNNAMED || starts_with_any(name, prefixes) ||
           strcasestr(name, "vectorcall");
}

static frame_id callee_of(const struct program *program, const struct suspect *suspect)
{
    const struct model *model = program->model;
    bool is_script = model->frames.items[suspect->frame].flags & FRAME_INTERPRETED;
    for (uint32_t depth = suspect->depth; depth-- > 0;) {
        const struct model_frame *frame = frame_at(model, suspect->stack, depth);
        if (!(frame->flags & (FRAME_INLINED | FRAME_MARKER)) &&
            (is_script ? !only_interprets(model, frame) : frame->flags & FRAME_RUNTIME))
            return stack_frame(model, suspect->stack, depth);
    }
    return 0;
}

/* A function that calls itself is not its own caller. */
static frame_id caller_of(const struct program *program, const struct suspect *suspect)
{
    const struct model *model = program->model;
    string_id whole = model->frames.items[suspect->frame].whole_function;
    uint32_t depth = suspect->depth;
    do
        depth = program_next_own(program, suspect->stack, depth);
    while (whole && frame_at(model, suspect->stack, depth)->whole_function == whole);
    return stack_frame(model, suspect->stack, depth);
}

static struct neighbour heaviest(const struct blame *blame, const struct culprit *culprit,
                                 frame_id (*find)(const struct program *, const struct suspect *))
{
    const struct model *model = blame->program->model;
    VEC(struct neighbour) all = {0};
    struct map places = {0};
    struct neighbour most = {0};
    for (EACH_SUSPECT(suspect, blame, culprit)) {
        frame_id frame = find(blame->program, suspect);
        if (!frame)
            continue;
        string_id whole = model->frames.items[frame].whole_function;
        uint64_t key = whole ? (uint64_t)whole << 32 : program_function(blame->program, frame);
        struct neighbour *sum = VEC_AT_KEY(
            &all, &places, key, (struct neighbour){frame_whole_function(model, frame), 0});
        sum->time_ns += ((const struct model_cpu_site *)suspect->row)->time_ns;
        most = sum->time_ns > most.time_ns ? *sum : most;
    }
    VEC_FREE(&all);
    map_free(&places);
    return most;
}

struct neighbour samples_inside(const struct blame *blame, const struct culprit *culprit)
{
    return heaviest(blame, culprit, callee_of);
}

struct neighbour samples_caller(const struct blame *blame, const struct culprit *culprit)
{
    return heaviest(blame, culprit, caller_of);
}
