/* Stacks of places become stacks of named frames. */
#include <fnmatch.h>
#include <inttypes.h>

#include "export/recording/reader.h"
#include "preload/format/values.h"
#include "symbolize/base/memory.h"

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
        frame.module = model_add_module(
            model, (struct model_module){model_add_string(model, module->path),
                                         model_add_string(model, module->build_id)});
    }
    struct place_frames result = {reader->frames.count, count,
                                  matches_pattern(reader, module ? module->path : "")};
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
                                .line = site.line,
                                .flags = FRAME_INTERPRETED};
    VEC_PUSH(&reader->frames, model_add_frame(reader->model, frame));
    return (struct place_frames){reader->frames.count - 1, 1,
                                 matches_pattern(reader, model_string(reader->model, frame.file))};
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

static stack_id convert_stack(struct reader *reader, ref where)
{
    struct model *model = reader->model;
    const struct stack_record *record = reader_record(reader, where, sizeof *record);
    uint32_t depth = record ? *(const volatile uint16_t *)&record->depth : 0;
    if (!depth || depth > MAX_STACK_DEPTH ||
        !reader_record(reader, where, sizeof *record + depth * sizeof *record->frames)) {
        reader->damaged |= record != NULL;
        return marker_stack(model, "[other]");
    }
    frame_list all = {0};
    reader->scratch.count = 0;
    for (uint32_t i = 0; i < depth; i++) {
        struct place_frames frames = frames_of_place(reader, record->frames[i]);
        for (uint32_t j = 0; j < frames.count; j++) {
            frame_id frame = reader->frames.items[frames.first + j];
            VEC_PUSH(&all, frame);
            if (frames.shown)
                VEC_PUSH(&reader->scratch, frame);
        }
    }
    if (record->truncated || !reader->scratch.count) {
        frame_id root = marker(model, record->truncated ? "[truncated]" : "[other]");
        VEC_PUSH(&reader->scratch, root);
    }
    frame_id caller = naming_caller(model, &all);
    VEC_FREE(&all);
    return model_add_stack(model, reader->scratch.items, reader->scratch.count, caller);
}

stack_id reader_stack(struct reader *reader, ref stack)
{
    if (!stack)
        return 0;
    uint32_t *id = map_slot(&reader->stacks, stack);
    if (!*id)
        *id = stack == REF_OTHER ? marker_stack(reader->model, "[other]")
                                 : convert_stack(reader, stack & ~STACK_UNHASHED);
    return *id;
}

stack_id reader_stack_or_marker(struct reader *reader, ref stack)
{
    return stack ? reader_stack(reader, stack) : marker_stack(reader->model, "[no stack]");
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

static string_id describe_object(struct reader *reader, uint64_t place)
{
    const struct code_module *module = code_module_of(reader->code, reader->file, place);
    uint64_t address = place_offset(place), offset = 0;
    if (!module)
        return model_add_format(reader->model, "0x%" PRIx64, address);
    const char *name = symbol_lookup_data(module->symbols, address, &offset);
    if (name && !offset)
        return model_add_string(reader->model, name);
    return model_add_format(reader->model, "%s+0x%" PRIx64, name ? name : lbasename(module->path),
                            name ? offset : address);
}

string_id reader_object(struct reader *reader, uint64_t place)
{
    if (!place)
        return 0;
    uint32_t *id = map_slot(&reader->objects, place);
    return *id ? *id : (*id = describe_object(reader, place));
}
