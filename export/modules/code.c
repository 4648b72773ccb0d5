#include "export/modules/code.h"

#include "export/model/naming.h"
#include "preload/format/module_stamp.h"
#include "symbolize/base/memory.h"

enum { MAX_INLINED = 48 };

static struct code_module *module_numbered(struct code *code, const struct recording_file *file,
                                           uint32_t number)
{
    uint64_t entry = number && number <= MAX_MODULES ? file->header->modules[number - 1] : 0;
    if (!entry)
        return NULL;
    uint32_t *position = map_slot(&code->module_by_number, number);
    if (!*position) {
        struct opened_module opened = module_files_open(&code->files, file, entry);
        VEC_PUSH(&code->modules,
                 (struct code_module){.entry = entry,
                                      .path = opened.path,
                                      .build_id = opened.build_id,
                                      .symbols = opened.symbols,
                                      .mapped_path = opened.mapped_path,
                                      .is_runtime = runtime_owns_module(opened.path),
                                      .is_refused = opened.is_refused});
        *position = code->modules.count;
    }
    return &code->modules.items[*position - 1];
}

void code_open_new_modules(struct code *code, const struct recording_file *file)
{
    uint32_t count = file->header->module_count, met = 0;
    for (uint32_t number = 1; count != code->opened_count && met < count && number <= MAX_MODULES;
         number++) {
        uint64_t entry = file->header->modules[number - 1];
        met += entry != 0;
        if (entry && !map_get(&code->module_by_number, number) &&
            !module_files_defers(&code->files, file, entry))
            module_numbered(code, file, number);
    }
    code->opened_count = count;
}

static struct code_module *use_module(struct code *code, const struct recording_file *file,
                                      uint64_t place)
{
    struct code_module *module = module_numbered(code, file, place_module(place));
    if (module)
        module->is_used = true;
    return module;
}

const struct code_module *code_module_of(struct code *code, const struct recording_file *file,
                                         uint64_t place)
{
    return use_module(code, file, place);
}

enum symbol_status code_module_status(const struct code_module *module)
{
    return module->is_refused ? SYMBOL_REPLACED : symbol_module_status(module->symbols);
}

void code_limit_memory(struct code *code, uint64_t for_names_bytes, uint64_t for_lines_bytes)
{
    code->is_limited = true;
    code->most_bytes[SYMBOL_NAMES] = for_names_bytes;
    code->most_bytes[SYMBOL_LINES] = for_lines_bytes;
}

bool code_module_lacks(const struct code_module *module, enum symbol_detail detail)
{
    return module->lacks[detail] ||
           (module->is_used && symbol_module_ran_short(module->symbols, detail));
}

/* A runtime's lines would cost more to load than the rest of a short run's conversion. */
static enum symbol_detail wanted_detail(const struct code_module *module)
{
    return module->is_runtime ? SYMBOL_NAMES : SYMBOL_LINES;
}

static uint64_t cost_of(const struct code_module *module, enum symbol_detail detail)
{
    return symbol_module_cost(module->symbols, SYMBOL_NAMES) +
           (detail == SYMBOL_LINES ? symbol_module_cost(module->symbols, SYMBOL_LINES) : 0);
}

static bool can_afford(const struct code *code, const struct code_module *module,
                       enum symbol_detail detail)
{
    return !code->is_limited || !symbol_module_cost(module->symbols, detail) ||
           code->held_bytes + cost_of(module, detail) <= code->most_bytes[detail];
}

/* Returns the number of frames, and leaves the first as it is if nothing may be loaded. */
static size_t look_up(struct code *code, struct code_module *module, uint64_t place,
                      struct symbol_frame *frames)
{
    if (!can_afford(code, module, SYMBOL_NAMES)) {
        module->lacks[SYMBOL_NAMES] = true;
        return 1;
    }
    enum symbol_detail detail = wanted_detail(module);
    if (!can_afford(code, module, detail)) {
        module->lacks[detail] = true;
        detail = SYMBOL_NAMES;
    }
    uint64_t cost = cost_of(module, detail);
    module->held_bytes += cost;
    code->held_bytes += cost;
    VEC_PUSH(&module->lent_spans, code->spans.count);
    return symbol_lookup_code(module->symbols, place_offset(place) - 1, detail, frames,
                              MAX_INLINED);
}

const struct symbol_frame *code_frames_at(struct code *code, const struct recording_file *file,
                                          uint64_t place, size_t *count)
{
    uint32_t *position = map_slot(&code->span_by_place, place);
    if (!*position) {
        struct code_module *module = use_module(code, file, place);
        VEC_RESERVE(&code->frames, code->frames.count + MAX_INLINED);
        struct symbol_frame *frames = &code->frames.items[code->frames.count];
        *frames = (struct symbol_frame){0};
        struct code_span span = {code->frames.count,
                                 module ? look_up(code, module, place, frames) : 1};
        code->frames.count += span.count;
        VEC_PUSH(&code->spans, span);
        *position = code->spans.count;
    }
    struct code_span span = code->spans.items[*position - 1];
    *count = span.count;
    return &code->frames.items[span.first];
}

void code_prepare(struct code *code, const struct recording_file *file, uint64_t place)
{
    const struct code_module *module =
        map_get(&code->span_by_place, place) ? NULL : use_module(code, file, place);
    size_t count;
    if (module && can_afford(code, module, SYMBOL_NAMES) &&
        can_afford(code, module, wanted_detail(module)))
        code_frames_at(code, file, place, &count);
}

static const char *own_string(struct code_module *module, struct map *copies, const char *text)
{
    return text ? *VEC_AT_KEY(&module->own_strings, copies, (uintptr_t)text, xstrdup(text)) : NULL;
}

/* Call it before the module's symbols are freed. */
static void copy_strings(struct code *code, struct code_module *module)
{
    struct map copies = {0};
    VEC_EACH (index, &module->lent_spans) {
        struct code_span span = code->spans.items[*index];
        for (uint32_t i = 0; i < span.count; i++) {
            struct symbol_frame *frame = &code->frames.items[span.first + i];
            frame->function = own_string(module, &copies, frame->function);
            frame->file = own_string(module, &copies, frame->file);
        }
    }
    VEC_FREE(&module->lent_spans);
    map_free(&copies);
}

static void note_unloaded(struct code *code, struct code_module *module)
{
    code->held_bytes -= module->held_bytes;
    module->held_bytes = 0;
}

void code_unload(struct code *code)
{
    VEC_EACH (module, &code->modules) {
        copy_strings(code, module);
        if (module->held_bytes)
            symbol_module_unload(module->symbols);
        note_unloaded(code, module);
    }
}

void code_let_go_of_abandoned(struct code *code, const struct recording_file *file)
{
    VEC_EACH (module, &code->modules) {
        /* Reading a file to its end may have closed it. */
        if (!module->is_abandoned ||
            !module_files_deleted_inode(&code->files, module->entry, module->symbols))
            continue;
        /* Its debug data may not last, and there was no room to use it in time. */
        module->lacks[SYMBOL_LINES] |=
            module->is_used && !can_afford(code, module, wanted_detail(module));
        copy_strings(code, module);
        module->symbols = module_files_let_go(&code->files, file, module->entry, module->symbols);
        module->is_abandoned = false;
        note_unloaded(code, module);
    }
}

/* The loader may have found the file through a link, or under another root. */
static bool is_mapped_as(struct code_module *module, const char *path)
{
    if (!module->mapped_path && !module->real_path)
        module->real_path = lrealpath(module->path);
    return strcmp(module->mapped_path ? module->mapped_path : module->real_path, path) == 0;
}

const char *code_variable_at(struct code *code, const char *path, uint64_t inode, uint64_t address)
{
    char *name = xstrndup(path, length_without_deleted(path));
    struct stat status;
    bool is_gone = strcmp(name, path) != 0;
    bool is_at_path =
        !is_gone && stat(path, &status) == 0 && (uint32_t)status.st_ino == (uint32_t)inode;
    const struct code_module *found = NULL;
    bool is_certain = true;
    VEC_EACH (module, &code->modules) {
        if (!is_mapped_as(module, name))
            continue;
        is_certain &= !found || (*found->build_id && !strcmp(found->build_id, module->build_id));
        found = found ? found : module;
    }
    free(name);
    /* A path that leads to another file, in another mount namespace, must have been searched for.
     */
    if (!is_certain || !(is_at_path || (found && (is_gone || found->mapped_path))))
        return NULL;
    struct symbol_module *symbols = found ? found->symbols : symbol_module_open(path, "");
    if (!found)
        VEC_PUSH(&code->modules, (struct code_module){.path = xstrdup(path),
                                                      .build_id = xstrdup(""),
                                                      .symbols = symbols});
    uint64_t offset;
    return symbol_lookup_data(symbols, address, &offset);
}

void code_free(struct code *code)
{
    VEC_EACH (module, &code->modules) {
        symbol_module_close(module->symbols);
        free(module->path);
        free(module->build_id);
        free(module->mapped_path);
        free(module->real_path);
        VEC_EACH (text, &module->own_strings)
            free(*text);
        VEC_FREE(&module->own_strings);
        VEC_FREE(&module->lent_spans);
    }
    module_files_free(&code->files);
    VEC_FREE(&code->modules);
    VEC_FREE(&code->spans);
    VEC_FREE(&code->frames);
    map_free(&code->module_by_number);
    map_free(&code->span_by_place);
    perf_maps_free(&code->perf_maps);
}
