#include "export/formats/pprof_writer.h"

#include <zlib.h>

#include "export/formats/formats.h"
#include "export/formats/pprof.pb-c.h"
#include "symbolize/base/memory.h"

enum { BUFFER_BYTES = 64 * 1024, GZIP_WINDOW = MAX_WBITS + 16, MEMORY_LEVEL = 8 };
#define MAPPING_BYTES (UINT64_C(1) << 48)

struct pprof {
    const struct model *model;
    FILE *out;
    z_stream zlib;
    VEC(uint8_t) pending;
    struct model texts; /* only its strings, whose ids are places in the string table */
    struct map mappings, functions, locations;
    VEC(uint64_t) location_ids;
    size_t value_count;
};

static void compress_pending(struct pprof *pprof, int flush)
{
    uint8_t buffer[BUFFER_BYTES];
    pprof->zlib.next_in = pprof->pending.items;
    pprof->zlib.avail_in = pprof->pending.count;
    do {
        pprof->zlib.next_out = buffer;
        pprof->zlib.avail_out = sizeof buffer;
        deflate(&pprof->zlib, flush);
        fwrite(buffer, 1, sizeof buffer - pprof->zlib.avail_out, pprof->out);
    } while (!pprof->zlib.avail_out);
    pprof->pending.count = 0;
}

static void put_part(struct pprof *pprof, const Pprof__Profile *part)
{
    VEC_RESERVE(&pprof->pending, pprof->pending.count + pprof__profile__get_packed_size(part));
    pprof->pending.count += pprof__profile__pack(part, pprof->pending.items + pprof->pending.count);
    if (pprof->pending.count >= BUFFER_BYTES)
        compress_pending(pprof, Z_NO_FLUSH);
}

/* Writes one more row of a repeated field. */
#define PUT_ROW(pprof, field, row)                  \
    do {                                            \
        Pprof__Profile part = PPROF__PROFILE__INIT; \
        __typeof__(*part.field) only = (row);       \
        part.n_##field = 1;                         \
        part.field = &only;                         \
        put_part(pprof, &part);                     \
    } while (0)

static int64_t text_index(struct pprof *pprof, const char *text)
{
    size_t known = pprof->texts.strings.count;
    string_id index = model_add_string(&pprof->texts, text);
    if (index == known)
        PUT_ROW(pprof, string_table, (char *)model_string(&pprof->texts, index));
    return index;
}

static int64_t string_index(struct pprof *pprof, string_id string)
{
    return text_index(pprof, model_string(pprof->model, string));
}

/* Gives the key an id, from 1, and returns whether it is new. */
static bool claim(struct map *ids, uint64_t key, uint64_t *id)
{
    uint32_t *slot = map_slot(ids, key);
    bool is_new = !*slot;
    if (is_new)
        *slot = ids->count;
    *id = *slot;
    return is_new;
}

/* It starts at 0, because the frames' addresses are offsets. Saying that it has all symbols keeps
 * pprof from looking for the file, which may have changed. */
static uint64_t mapping_of(struct pprof *pprof, module_id module)
{
    Pprof__Mapping mapping = PPROF__MAPPING__INIT;
    if (!claim(&pprof->mappings, module, &mapping.id))
        return mapping.id;
    mapping.memory_limit = MAPPING_BYTES;
    mapping.filename = string_index(pprof, pprof->model->modules.items[module].path);
    mapping.build_id = string_index(pprof, pprof->model->modules.items[module].build_id);
    mapping.has_functions = mapping.has_filenames = true;
    mapping.has_line_numbers = mapping.has_inline_frames = true;
    PUT_ROW(pprof, mapping, &mapping);
    return mapping.id;
}

static uint64_t function_of(struct pprof *pprof, const struct model_frame *frame)
{
    Pprof__Function function = PPROF__FUNCTION__INIT;
    string_id name = frame->whole_function ? frame->whole_function : frame->function;
    if (!claim(&pprof->functions, (uint64_t)name << 32 | frame->file, &function.id))
        return function.id;
    function.name = string_index(pprof, name);
    function.filename = string_index(pprof, frame->file);
    PUT_ROW(pprof, function, &function);
    return function.id;
}

/* Scrapers tell two stacks apart by their addresses alone, and a script's frames have none. */
uint64_t pprof_address_of(const struct model *model, const struct model_frame *frame)
{
    if (frame->module)
        return frame->offset;
    const char *function = model_string(model, frame->function);
    const char *file = model_string(model, frame->file);
    uint64_t hash = hash_mix(hash_bytes(function, strlen(function)), frame->line);
    return hash_mix(hash, hash_bytes(file, strlen(file))) % MAPPING_BYTES;
}

/* `levels` are the inline levels of one address. */
static uint64_t location_of(struct pprof *pprof, const frame_id *levels, size_t count)
{
    const struct model_frame *frames = pprof->model->frames.items;
    Pprof__Location location = PPROF__LOCATION__INIT;
    if (!claim(&pprof->locations, (uint64_t)levels[0] << 32 | levels[count - 1], &location.id))
        return location.id;
    location.mapping_id = mapping_of(pprof, frames[levels[0]].module);
    location.address = pprof_address_of(pprof->model, &frames[levels[0]]);
    Pprof__Line *lines = xcalloc(count, sizeof *lines);
    location.line = xcalloc(count, sizeof(Pprof__Line *));
    for (; location.n_line < count; location.n_line++) {
        const struct model_frame *frame = &frames[levels[location.n_line]];
        Pprof__Line *line = location.line[location.n_line] = &lines[location.n_line];
        pprof__line__init(line);
        line->function_id = function_of(pprof, frame);
        line->line = frame->line;
    }
    PUT_ROW(pprof, location, &location);
    free(location.line);
    free(lines);
    return location.id;
}

static bool is_inlined_into(const struct model_frame *inner, const struct model_frame *outer)
{
    return inner->inline_depth > outer->inline_depth && inner->offset == outer->offset &&
           inner->module == outer->module;
}

static void find_locations(struct pprof *pprof, stack_id id)
{
    const struct model_frame *frames = pprof->model->frames.items;
    const struct model_stack *stack = &pprof->model->stacks.items[id];
    const frame_id *ids = &pprof->model->stack_frames.items[stack->first];
    pprof->location_ids.count = 0;
    for (uint32_t first = 0, end = 1; end <= stack->depth; end++) {
        if (end < stack->depth && is_inlined_into(&frames[ids[end - 1]], &frames[ids[end]]))
            continue;
        uint64_t location = location_of(pprof, ids + first, end - first);
        VEC_PUSH(&pprof->location_ids, location);
        first = end;
    }
}

void pprof_put_sample(struct pprof *pprof, stack_id stack, const struct pprof_label *given,
                      const int64_t *values)
{
    Pprof__Label labels[PPROF_LABELS], *pointers[PPROF_LABELS];
    Pprof__Sample sample = PPROF__SAMPLE__INIT;
    sample.label = pointers;
    for (size_t i = 0; i < PPROF_LABELS; i++) {
        if (!given[i].key || !*given[i].text)
            continue;
        pprof__label__init(pointers[sample.n_label++] = &labels[i]);
        labels[i].key = text_index(pprof, given[i].key);
        labels[i].str = text_index(pprof, given[i].text);
    }
    find_locations(pprof, stack);
    sample.n_location_id = pprof->location_ids.count;
    sample.location_id = pprof->location_ids.items;
    sample.n_value = pprof->value_count;
    sample.value = (int64_t *)values;
    PUT_ROW(pprof, sample, &sample);
}

static Pprof__ValueType value_type(struct pprof *pprof, const char *name, enum unit unit)
{
    static const char *const units[] = {
        [UNIT_COUNT] = "count", [UNIT_BYTES] = "bytes", [UNIT_NS] = "nanoseconds"};
    Pprof__ValueType type = PPROF__VALUE_TYPE__INIT;
    type.type = text_index(pprof, name);
    type.unit = text_index(pprof, units[unit]);
    return type;
}

void pprof_put_type(struct pprof *pprof, const char *name, enum unit unit)
{
    Pprof__ValueType type = value_type(pprof, name, unit);
    PUT_ROW(pprof, sample_type, &type);
    pprof->value_count++;
}

void pprof_put_default_type(struct pprof *pprof, const char *name)
{
    Pprof__Profile part = PPROF__PROFILE__INIT;
    part.default_sample_type = text_index(pprof, name);
    put_part(pprof, &part);
}

void pprof_put_period(struct pprof *pprof, const char *name, enum unit unit, uint64_t period)
{
    Pprof__ValueType type = value_type(pprof, name, unit);
    Pprof__Profile part = PPROF__PROFILE__INIT;
    part.period_type = &type;
    part.period = (int64_t)period;
    put_part(pprof, &part);
}

void pprof_put_times(struct pprof *pprof, uint64_t unix_ns, uint64_t duration_ns)
{
    Pprof__Profile part = PPROF__PROFILE__INIT;
    part.time_nanos = (int64_t)unix_ns;
    part.duration_nanos = (int64_t)duration_ns;
    put_part(pprof, &part);
}

void pprof_put_comment(struct pprof *pprof, string_id text)
{
    PUT_ROW(pprof, comment, string_index(pprof, text));
}

/* pprof takes the first mapping for the program's. */
static void put_first_executable(struct pprof *pprof)
{
    const struct model *model = pprof->model;
    for (module_id id = 1; id < model->modules.count && !pprof->mappings.count; id++)
        if (!strstr(lbasename(model_string(model, model->modules.items[id].path)), ".so"))
            mapping_of(pprof, id);
}

struct pprof *pprof_open(const struct model *model, FILE *out)
{
    struct pprof *pprof = xcalloc(1, sizeof *pprof);
    *pprof = (struct pprof){.model = model, .out = out};
    if (deflateInit2(&pprof->zlib, Z_BEST_SPEED, Z_DEFLATED, GZIP_WINDOW, MEMORY_LEVEL,
                     Z_DEFAULT_STRATEGY) != Z_OK) {
        free(pprof);
        return NULL;
    }
    model_init(&pprof->texts);
    PUT_ROW(pprof, string_table, "");
    put_first_executable(pprof);
    return pprof;
}

int pprof_close(struct pprof *pprof)
{
    FILE *out = pprof->out;
    compress_pending(pprof, Z_FINISH);
    deflateEnd(&pprof->zlib);
    VEC_FREE(&pprof->pending);
    model_free(&pprof->texts);
    map_free(&pprof->mappings);
    map_free(&pprof->functions);
    map_free(&pprof->locations);
    VEC_FREE(&pprof->location_ids);
    free(pprof);
    return formats_flush(out);
}
