#include "export/recording/code.h"

#include "export/model/naming.h"
#include "export/recording/rights.h"
#include "symbolize/base/memory.h"

enum { MAX_INLINED = 48 };

static char *copy_name(const struct recording_file *file, ref name)
{
    size_t length;
    const char *text = recording_name(file, name, &length);
    return text ? xmemdup(text, length, length + 1) : xstrdup("");
}

static const struct code_module *module_numbered(struct code *code,
                                                 const struct recording_file *file, uint32_t number)
{
    uint64_t entry = number && number <= MAX_MODULES ? file->header->modules[number - 1] : 0;
    if (!entry)
        return NULL;
    uint32_t *position = map_slot(&code->module_by_number, number);
    if (!*position) {
        struct recorded_module recorded;
        memcpy(&recorded, &entry, sizeof recorded);
        char *path = copy_name(file, recorded.path), *build_id = copy_name(file, recorded.build_id);
        build_id[strspn(build_id, "0123456789abcdef") & ~1u] = '\0';
        rights_lower(file); /* after the copy, in case the file has just changed hands */
        VEC_PUSH(&code->modules,
                 (struct code_module){path, build_id, symbol_module_open(path, build_id),
                                      runtime_owns_module(path)});
        *position = code->modules.count;
    }
    return &code->modules.items[*position - 1];
}

void code_open_new_modules(struct code *code, const struct recording_file *file)
{
    uint32_t count = file->header->module_count;
    for (uint32_t number = 1; count != code->opened_count && number <= MAX_MODULES; number++) {
        module_numbered(code, file, number);
        if (code->module_by_number.count >= count)
            break;
    }
    code->opened_count = count;
}

const struct code_module *code_module_of(struct code *code, const struct recording_file *file,
                                         uint64_t place)
{
    return module_numbered(code, file, place_module(place));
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

const char *code_variable_at(struct code *code, const char *path, uint64_t address)
{
    /* The loader may have found the file through a link, and the kernel may call it deleted. */
    size_t length = strcspn(lbasename(path), " ") + (lbasename(path) - path);
    struct symbol_module *symbols = NULL;
    VEC_EACH (module, &code->modules) {
        char *real = symbols ? NULL : lrealpath(module->path);
        if (real &&
            (strcmp(real, path) == 0 || (strncmp(real, path, length) == 0 && !real[length])))
            symbols = module->symbols;
        free(real);
    }
    if (!symbols) {
        symbols = symbol_module_open(path, "");
        VEC_PUSH(&code->modules, (struct code_module){xstrdup(path), xstrdup(""), symbols, false});
    }
    uint64_t offset;
    return symbol_lookup_data(symbols, address, &offset);
}

void code_free(struct code *code)
{
    VEC_EACH (module, &code->modules) {
        symbol_module_close(module->symbols);
        free(module->path);
        free(module->build_id);
    }
    VEC_FREE(&code->modules);
    VEC_FREE(&code->spans);
    VEC_FREE(&code->frames);
    map_free(&code->module_by_number);
    map_free(&code->span_by_place);
    perf_maps_free(&code->perf_maps);
}
