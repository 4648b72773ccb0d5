#include "export/analysis/blame/program.h"

#include "export/base/utf8.h"
#include "export/model/scripts.h"
#include "symbolize/base/memory.h"

/* As far as its frames show. */
enum module_trait { MODULE_SHARED = 1, MODULE_HAS_LINES = 2, MODULE_STRIPPED = 4 };

/* Further from `main` than this, the library is the program and `main` only starts it. */
enum { MAX_LIBRARY_DEPTH_UNDER_MAIN = 16 };
enum { MAX_UNNAMED_FRAMES = 3 };

/* An id is that of the first frame that was found in the function, or on the line. */
struct functions {
    function_id *by_frame; /* 0 until asked for */
    struct map builds, files, names, top_lines;
};

static uint32_t first_with_key(struct map *firsts, uint32_t high, uint32_t low, uint32_t id)
{
    uint32_t *first = map_slot(firsts, (uint64_t)high << 32 | low);
    return *first = *first ? *first : id;
}

function_id program_function(const struct program *program, frame_id id)
{
    struct functions *known = program->functions;
    if (!id || known->by_frame[id])
        return known->by_frame[id];
    const struct model_frame *frame = &program->model->frames.items[id];
    /* Copies of a module are one, wherever they were installed. */
    string_id build = program->model->modules.items[frame->module].build_id;
    module_id module =
        build ? first_with_key(&known->builds, 0, build, frame->module) : frame->module;
    uint32_t file = first_with_key(&known->files, module, frame->file, id);
    return known->by_frame[id] = first_with_key(&known->names, file, frame->function, id);
}

static bool is_top_level(const struct model *model, frame_id id)
{
    return model->frames.items[id].flags & FRAME_INTERPRETED &&
           strcmp(frame_name(model, id), "<module>") == 0;
}

uint32_t program_unit(const struct program *program, frame_id id)
{
    function_id function = program_function(program, id);
    return is_top_level(program->model, id)
               ? first_with_key(&program->functions->top_lines, function,
                                program->model->frames.items[id].line, id)
               : function;
}

void program_init(struct program *program, const struct model *model)
{
    *program = (struct program){.model = model,
                                .functions = xcalloc(1, sizeof *program->functions),
                                .name_classes = xcalloc(model->strings.count, 1),
                                .module_traits = xcalloc(model->modules.count, 1)};
    program->functions->by_frame = xcalloc(model->frames.count, sizeof(function_id));
    for (module_id id = 1; id < model->modules.count; id++)
        if (model->modules.items[id].is_library)
            program->module_traits[id] = MODULE_SHARED;
    VEC_EACH (frame, &model->frames) {
        program->module_traits[frame->module] |=
            (frame->line ? MODULE_HAS_LINES : 0) |
            (frame->flags & FRAME_UNNAMED ? MODULE_STRIPPED : 0);
        program->has_scripts |= frame->flags & FRAME_INTERPRETED;
    }
}

void program_free(struct program *program)
{
    free(program->name_classes);
    free(program->module_traits);
    free(program->functions->by_frame);
    map_free(&program->functions->builds);
    map_free(&program->functions->files);
    map_free(&program->functions->names);
    map_free(&program->functions->top_lines);
    free(program->functions);
}

static const struct model_frame *frame_at(const struct program *program, stack_id stack,
                                          uint32_t depth)
{
    return &program->model->frames.items[stack_frame(program->model, stack, depth)];
}

uint32_t program_own_in_script(const struct program *program, stack_id id, uint32_t depth)
{
    const struct model_stack *stack = &program->model->stacks.items[id];
    if (!program->has_scripts || depth >= stack->depth)
        return NO_DEPTH;
    depth +=
        script_own_depth(program->model, &program->model->stack_frames.items[stack->first + depth],
                         stack->depth - depth);
    return depth < stack->depth ? depth : NO_DEPTH;
}

/* Whether the frame at a depth is the program's, and not in `function`, which may be 0. */
static bool is_other_own(const struct program *program, stack_id stack, uint32_t depth,
                         function_id function)
{
    return !(frame_at(program, stack, depth)->flags & (FRAME_RUNTIME | FRAME_MARKER)) &&
           (!function || program_function_at(program, stack, depth) != function);
}

static uint32_t next_outside(const struct program *program, stack_id stack, uint32_t depth,
                             function_id function)
{
    for (; depth < program->model->stacks.items[stack].depth; depth++)
        if (is_other_own(program, stack, depth, function))
            return depth;
    return NO_DEPTH;
}

uint32_t program_nearest_named(const struct program *program, stack_id stack, uint32_t depth)
{
    module_id module = frame_at(program, stack, depth)->module;
    if (!module)
        return depth;
    for (uint32_t outer = depth; outer <= depth + MAX_UNNAMED_FRAMES; outer++) {
        const struct model_frame *frame = frame_at(program, stack, outer);
        if (frame->module != module)
            break;
        if (!(frame->flags & FRAME_UNNAMED))
            return program_is_main(program, stack_frame(program->model, stack, outer)) ? depth
                                                                                       : outer;
    }
    return depth;
}

static unsigned traits_at(const struct program *program, stack_id stack, uint32_t depth)
{
    return program->module_traits[frame_at(program, stack, depth)->module];
}

/* A library without source lines is another's work if it is stripped, or if its caller has them. */
static uint32_t first_outside_libraries(const struct program *program, stack_id stack)
{
    uint32_t first = next_outside(program, stack, 0, 0), depth = first;
    while ((traits_at(program, stack, depth) & (MODULE_SHARED | MODULE_HAS_LINES)) == MODULE_SHARED)
        depth = next_outside(program, stack, depth + 1, 0);
    if (depth == first || depth == NO_DEPTH ||
        frame_at(program, stack, depth)->flags & FRAME_UNNAMED ||
        !(traits_at(program, stack, first) & MODULE_STRIPPED ||
          traits_at(program, stack, depth) & MODULE_HAS_LINES))
        return first;
    const char *name = model_string(program->model, frame_at(program, stack, depth)->function);
    bool only_starts = strcmp(name, "_start") == 0 ||
                       (strcmp(name, "main") == 0 && depth > first + MAX_LIBRARY_DEPTH_UNDER_MAIN);
    return only_starts ? first : depth;
}

uint32_t program_first_own(const struct program *program, stack_id stack)
{
    uint32_t own = program_own_in_script(program, stack, 0);
    return own != NO_DEPTH
               ? own
               : program_nearest_named(program, stack, first_outside_libraries(program, stack));
}

frame_id program_own_frame(const struct program *program, stack_id stack)
{
    return stack_frame(program->model, stack, program_first_own(program, stack));
}

/* The blame never passes from the user's code to a package, nor out of the script. */
static uint32_t next_in_script(const struct program *program, stack_id stack, uint32_t depth)
{
    const struct model_frame *from = frame_at(program, stack, depth);
    function_id function = program_function_at(program, stack, depth);
    if (script_is_arena(from))
        return NO_DEPTH;
    while ((depth = program_own_in_script(program, stack, depth + 1)) != NO_DEPTH) {
        const struct model_frame *frame = frame_at(program, stack, depth);
        if (frame->flags & (FRAME_INSTALLED | FRAME_RUNTIME) & ~from->flags)
            return NO_DEPTH;
        if (program_function_at(program, stack, depth) != function)
            break;
    }
    return depth;
}

uint32_t program_next_own(const struct program *program, stack_id stack, uint32_t depth)
{
    if (program_own_in_script(program, stack, depth) != NO_DEPTH)
        return next_in_script(program, stack, depth);
    uint32_t next =
        next_outside(program, stack, depth + 1, program_function_at(program, stack, depth));
    /* The outermost frame of a whole stack is the entry point, which only calls into libc. */
    bool is_entry = next + 1 == program->model->stacks.items[stack].depth && next > depth + 1 &&
                    frame_at(program, stack, next - 1)->flags & FRAME_RUNTIME;
    return is_entry ? NO_DEPTH : next;
}

frame_id program_start_function(const struct program *program, stack_id stack)
{
    frame_id frame = 0;
    for (uint32_t depth = program_first_own(program, stack); depth != NO_DEPTH;
         depth = program_next_own(program, stack, depth)) {
        frame = stack_frame(program->model, stack, depth);
        if (program_is_main(program, frame))
            break;
    }
    return frame;
}

frame_id program_via(const struct program *program, stack_id stack, uint32_t depth)
{
    function_id function = program_function_at(program, stack, depth);
    while (depth-- > 0)
        if (is_other_own(program, stack, depth, function))
            return stack_frame(program->model, stack, depth);
    return 0;
}

uint32_t program_find(const struct program *program, stack_id stack, frame_id frame)
{
    function_id function = program_function(program, frame);
    for (uint32_t depth = 0; depth < program->model->stacks.items[stack].depth; depth++)
        if (program_function_at(program, stack, depth) == function)
            return depth;
    return NO_DEPTH;
}

/* A function that has no name, or is beyond the end of a cut stack, may be on it unseen. */
bool program_has_returned(const struct program *program, frame_id id, stack_id stack)
{
    const struct model *model = program->model;
    const struct model_frame *function = &model->frames.items[id];
    for (uint32_t depth = 0; depth < model->stacks.items[stack].depth; depth++) {
        const struct model_frame *frame = &model->frames.items[stack_frame(model, stack, depth)];
        if (program_function_at(program, stack, depth) == program_function(program, id) ||
            frame->flags & FRAME_MARKER ||
            (frame->flags & function->flags & FRAME_UNNAMED && frame->module == function->module))
            return false;
    }
    return id && stack;
}

enum name_class program_name_class(const struct program *program, frame_id id)
{
    const struct model_frame *frame = &program->model->frames.items[id];
    if (frame->flags & (FRAME_UNNAMED | FRAME_MARKER))
        return NAME_OTHER;
    uint8_t *class = &program->name_classes[frame->function];
    if (!*class)
        *class = name_classify(model_string(program->model, frame->function));
    return *class;
}

bool program_is_main(const struct program *program, frame_id frame)
{
    return strcmp(frame_name(program->model, frame), "main") == 0 ||
           is_top_level(program->model, frame);
}

bool program_is_stripped(const struct program *program, frame_id frame)
{
    module_id module = program->model->frames.items[frame].module;
    return module && (program->module_traits[module] & (MODULE_STRIPPED | MODULE_HAS_LINES)) ==
                         MODULE_STRIPPED;
}

/* How much of a name to show: it is cut between characters. */
static int shown_bytes(const char *name)
{
    enum { MAX_NAME_BYTES = 120 };
    return (int)utf8_valid_bytes(name, strnlen(name, MAX_NAME_BYTES));
}

struct place frame_place(const struct model *model, frame_id id, frame_id via)
{
    return frame_place_as(model, id, id ? frame_name(model, id) : "[unknown]", via);
}

struct place frame_place_as(const struct model *model, frame_id id, const char *function,
                            frame_id via)
{
    const struct model_frame *frame = &model->frames.items[id];
    const char *file = lbasename(model_string(model, frame->file));
    const char *wrapper = frame_name(model, via);
    struct place place;
    char *end = place.text + sprintf(place.text, "%.*s", shown_bytes(function), function);
    char *location = end;
    if (*file)
        end += sprintf(end, " %.*s", shown_bytes(file), file);
    if (*file && frame->line)
        end += sprintf(end, ":%u", frame->line);
    /* A function without a name is called after its place. */
    if (frame->line && *file && memmem(place.text, location - place.text, location, end - location))
        *(end = location) = '\0';
    if (*wrapper && !(model->frames.items[via].flags & frame->flags & FRAME_UNNAMED))
        sprintf(end, " (via %.*s)", shown_bytes(wrapper), wrapper);
    return place;
}
