/* Stacks of places become stacks of named frames. */
#include <fnmatch.h>
#include <inttypes.h>

#include "export/convert/generated.h"
#include "export/model/scripts.h"
#include "preload/format/values.h"
#include "symbolize/base/memory.h"
#include "symbolize/base/text.h"

/* In `stacks`, for one whose frames depend on its process. */
#define IN_EACH_PROCESS UINT32_MAX

static bool matches_pattern(const struct reader *reader, const char *path)
{
    struct span list = {reader->settings.stack_pattern, strlen(reader->settings.stack_pattern)},
                item;
    bool matches = !list.length;
    while (!matches && span_next_item(&list, &item)) {
        char *glob = xstrndup(item.data, item.length);
        matches = fnmatch(glob, strchr(glob, '/') ? path : lbasename(path), 0) == 0;
        free(glob);
    }
    return matches;
}

static string_id unnamed_function(struct model *model, const struct code_module *module,
                                  uint64_t offset)
{
    return module ? model_add_format(model, "%s+0x%" PRIx64, lbasename(module->path), offset)
                  : model_add_format(model, "[generated code]");
}

static struct place_frames describe_place(struct reader *reader, uint64_t place)
{
    struct model *model = reader->model;
    size_t count;
    const struct symbol_frame *frames = code_frames_at(reader->code, reader->file, place, &count);
    const struct code_module *module = code_module_of(reader->code, reader->file, place);
    struct model_frame frame = {0};
    if (module) {
        frame.offset = place_offset(place);
        frame.module = reader_module(reader, module);
    }
    /* V8 interprets in these, so a script need not have a single generated frame. */
    const char *function = frames[count - 1].function;
    struct place_frames result = {reader->frames.count, count,
                                  matches_pattern(reader, module ? module->path : ""),
                                  function && starts_with(function, "Builtins_"),
                                  function && starts_with(function, "_gfortran")};
    frame.flags = FRAME_UNNAMED | (module && module->is_runtime ? FRAME_RUNTIME : 0);
    for (size_t i = 0; i < count; i++)
        if (!frames[i].function)
            frame.function = unnamed_function(model, module, frame.offset);
    naming_add_frames(model, frame, frames, count, &reader->frames);
    return result;
}

static struct place_frames describe_interpreted(struct reader *reader, ref where)
{
    struct recorded_site site = reader_site(reader, where);
    struct model_frame frame = {.function = reader_name(reader, site.name),
                                .file = reader_name(reader, site.file),
                                .line = site.line};
    struct model *model = reader->model;
    frame.flags =
        script_frame_flags(model_string(model, frame.function), model_string(model, frame.file));
    if (site.role == SITE_GAP)
        frame = (struct model_frame){.function = model_add_string(model, "[truncated]"),
                                     .flags = FRAME_MARKER};
    else if (site.role == SITE_ARENA)
        frame.function = model_add_string(model, SCRIPT_ARENA_NAME);
    VEC_PUSH(&reader->frames, model_add_frame(reader->model, frame));
    return (struct place_frames){
        reader->frames.count - 1, 1,
        .shown = matches_pattern(reader, model_string(reader->model, frame.file))};
}

static struct place_frames frames_of_place(struct reader *reader, uint64_t place)
{
    uint32_t *position = map_slot(&reader->places, place);
    if (!*position) {
        struct place_frames frames = place_kind(place) == PLACE_INTERPRETED
                                         ? describe_interpreted(reader, (ref)place)
                                         : describe_place(reader, place);
        VEC_PUSH(&reader->place_frames, frames);
        *position = reader->place_frames.count;
    }
    return reader->place_frames.items[*position - 1];
}

static void mark_interpreter(struct reader *reader, uint64_t script_place, frame_list *frames)
{
    uint64_t place = place_make(reader_site(reader, (ref)script_place).interpreter, 0);
    const struct code_module *module = code_module_of(reader->code, reader->file, place);
    script_mark_native_frames(reader->model, frames->items, frames->count,
                              module ? module->path : "");
}

static frame_id marker(struct model *model, const char *text)
{
    return model_add_frame(model, (struct model_frame){.function = model_add_string(model, text),
                                                       .flags = FRAME_MARKER});
}

static stack_id marker_stack(struct model *model, const char *text)
{
    frame_id frame = marker(model, text);
    return model_add_stack(model, &frame, 1, 0);
}

/* A stack while it is converted. The lists have an item for each frame. */
struct draft {
    process_id process;
    ref where;
    frame_list frames;
    VEC(uint64_t) places;
    VEC(bool) shown;
    uint64_t script_place; /* the outermost one of an interpreter's, or 0 */
    bool depends_on_process;
};

static void add_frame(struct draft *draft, frame_id frame, uint64_t place, bool shown)
{
    VEC_PUSH(&draft->frames, frame);
    VEC_PUSH(&draft->places, place);
    VEC_PUSH(&draft->shown, shown);
}

/* Linked statically, Fortran's library has functions with any names behind its entry points. */
static void give_to_runtime(struct model *model, struct draft *draft)
{
    module_id module = model->frames.items[*VEC_LAST(&draft->frames)].module;
    VEC_EACH (id, &draft->frames) {
        struct model_frame frame = model->frames.items[*id];
        frame.flags |= frame.module == module && !frame.file ? FRAME_RUNTIME : 0;
        *id = model_add_frame(model, frame);
    }
}

static void add_place(struct reader *reader, uint64_t place, struct draft *draft)
{
    struct model *model = reader->model;
    if (place == PLACE_ENDED_EARLY) {
        add_frame(draft, marker(model, INCOMPLETE_MARKER), place, true);
    } else if (place_kind(place) == PLACE_GENERATED) {
        frame_id frame = generated_frame(reader, draft->process, draft->where, place);
        add_frame(draft, frame, place,
                  matches_pattern(reader, model_string(model, model->frames.items[frame].file)));
        draft->depends_on_process = true;
    } else {
        struct place_frames frames = frames_of_place(reader, place);
        for (uint32_t i = 0; i < frames.count; i++)
            add_frame(draft, reader->frames.items[frames.first + i], place, frames.shown);
        draft->depends_on_process |= frames.is_builtin;
        if (place_kind(place) == PLACE_INTERPRETED)
            draft->script_place = place;
        if (frames.enters_runtime)
            give_to_runtime(model, draft);
    }
}

static stack_id finish_stack(struct reader *reader, const struct draft *draft, bool truncated)
{
    struct model *model = reader->model;
    size_t count = draft->frames.count;
    reader->scratch.count = 0;
    for (size_t i = 0; i < count; i++)
        if (draft->shown.items[i])
            VEC_PUSH(&reader->scratch, draft->frames.items[i]);
    if (truncated || !reader->scratch.count) {
        frame_id root = marker(model, truncated ? "[truncated]" : "[other]");
        VEC_PUSH(&reader->scratch, root);
    }
    frame_id caller = naming_caller(model, &draft->frames);
    return model_add_stack(model, reader->scratch.items, reader->scratch.count, caller);
}

static stack_id convert_stack(struct reader *reader, process_id process, ref where,
                              bool *depends_on_process)
{
    const struct stack_record *record = reader_record(reader, where, sizeof *record);
    uint32_t depth = record ? *(const volatile uint16_t *)&record->depth : 0;
    if (!depth || depth > MAX_STACK_DEPTH ||
        !reader_record(reader, where, sizeof *record + depth * sizeof *record->frames)) {
        reader->damaged |= record != NULL;
        return marker_stack(reader->model, "[other]");
    }
    struct draft draft = {.process = process, .where = where};
    VEC_RESERVE(&draft.frames, depth);
    VEC_RESERVE(&draft.places, depth);
    VEC_RESERVE(&draft.shown, depth);
    for (uint32_t i = 0; i < depth; i++)
        add_place(reader, record->frames[i], &draft);
    if (draft.depends_on_process)
        generated_review_stack(reader, process, draft.places.items, &draft.frames);
    if (draft.script_place)
        mark_interpreter(reader, draft.script_place, &draft.frames);
    *depends_on_process = draft.depends_on_process;
    stack_id id = finish_stack(reader, &draft, record->truncated);
    VEC_FREE(&draft.frames);
    VEC_FREE(&draft.places);
    VEC_FREE(&draft.shown);
    return id;
}

stack_id reader_stack(struct reader *reader, process_id process, ref stack)
{
    if (!stack)
        return 0;
    uint64_t own_key = ((uint64_t)process + 1) << 32 | stack;
    stack_id id = map_get(&reader->stacks, stack);
    if (id == IN_EACH_PROCESS)
        id = map_get(&reader->stacks, own_key);
    if (id)
        return id;
    bool depends = false;
    id = stack == REF_OTHER ? marker_stack(reader->model, "[other]")
                            : convert_stack(reader, process, stack & ~STACK_UNHASHED, &depends);
    *map_slot(&reader->stacks, stack) = depends ? IN_EACH_PROCESS : id;
    if (depends)
        *map_slot(&reader->stacks, own_key) = id;
    return id;
}

stack_id reader_stack_or_marker(struct reader *reader, process_id process, ref stack)
{
    return stack ? reader_stack(reader, process, stack) : marker_stack(reader->model, "[no stack]");
}

string_id reader_caller(struct reader *reader, stack_id stack)
{
    frame_id frame = reader->model->stacks.items[stack].caller;
    uint32_t *id = map_slot(&reader->callers, frame);
    if (frame && !*id) {
        char text[1024];
        model_describe_frame(reader->model, frame, text, sizeof text);
        *id = model_add_string(reader->model, text);
    }
    return *id;
}
