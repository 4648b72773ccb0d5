#include "export/modules/code.h"

#include "export/model/naming.h"
#include "preload/format/sighting.h"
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
                 (struct code_module){.path = opened.path,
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

const struct code_module *code_module_of(struct code *code, const struct recording_file *file,
                                         uint64_t place)
{
    struct code_module *module = module_numbered(code, file, place_module(place));
    if (module)
        module->is_used = true;
    return module;
}

enum symbol_status code_module_status(const struct code_module *module)
{
    return module->is_refused ? SYMBOL_REPLACED : symbol_module_status(module->symbols);
}

/* A runtime's lines would cost more to load than the rest of a short run's conversion. */
static struct code_span look_up(struct code *code, const struct code_module *module, uint64_t place)
{
    VEC_RESERVE(&code->frames, code->frames.count + MAX_INLINED);
    struct symbol_frame *frames = &code->frames.items[code->frames.count];
    struct code_span span = {code->frames.count, 1};
    if (module)
        span.count = symbol_lookup_code(module->symbols, place_offset(place) - 1,
                                        module->is_runtime ? SYMBOL_NAMES : SYMBOL_LINES, frames,
                                        MAX_INLINED);
    else
        *frames = (struct symbol_frame){0};
    code->frames.count += span.count;
    return span;
}

const struct symbol_frame *code_frames_at(struct code *code, const struct recording_file *file,
                                          uint64_t place, size_t *count)
{
    uint32_t *position = map_slot(&code->span_by_place, place);
    if (!*position) {
        struct code_span span = look_up(code, code_module_of(code, file, place), place);
        VEC_PUSH(&code->spans, span);
        *position = code->spans.count;
    }
    struct code_span span = code->spans.items[*position - 1];
    *count = span.count;
    return &code->frames.items[span.first];
}

/* The loader may have found the file through a link, or under another root. */
static bool is_mapped_as(const struct code_module *module, const char *path)
{
    char *real = lrealpath(module->path);
    bool same = strcmp(module->mapped_path ? module->mapped_path : real, path) == 0;
    free(real);
    return same;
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
    }
    module_files_free(&code->files);
    VEC_FREE(&code->modules);
    VEC_FREE(&code->spans);
    VEC_FREE(&code->frames);
    map_free(&code->module_by_number);
    map_free(&code->span_by_place);
    perf_maps_free(&code->perf_maps);
}
