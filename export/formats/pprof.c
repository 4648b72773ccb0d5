/* A gzipped pprof profile. Strings, mappings, functions and locations go out at their first use. */
#include <zlib.h>

#include "export/formats/formats.h"
#include "export/formats/pprof.pb-c.h"
#include "symbolize/base/memory.h"

enum { BUFFER_BYTES = 64 * 1024, GZIP_WINDOW = MAX_WBITS + 16, MEMORY_LEVEL = 8, LABELS = 4 };
#define MAPPING_BYTES (UINT64_C(1) << 48)

struct pprof {
    const struct model *model;
    FILE *out;
    z_stream zlib;
    VEC(uint8_t) pending;
    struct model texts; /* only its strings, whose ids are places in the string table */
    struct map mappings, functions, locations;
    VEC(uint64_t) location_ids;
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
    if (!claim(&pprof->functions, (uint64_t)frame->function << 32 | frame->file, &function.id))
        return function.id;
    function.name = string_index(pprof, frame->function);
    function.filename = string_index(pprof, frame->file);
    PUT_ROW(pprof, function, &function);
    return function.id;
}

/* `levels` are the inline levels of one address. */
static uint64_t location_of(struct pprof *pprof, const frame_id *levels, size_t count)
{
    const struct model_frame *frames = pprof->model->frames.items;
    Pprof__Location location = PPROF__LOCATION__INIT;
    if (!claim(&pprof->locations, (uint64_t)levels[0] << 32 | levels[count - 1], &location.id))
        return location.id;
    location.mapping_id = mapping_of(pprof, frames[levels[0]].module);
    location.address = frames[levels[0]].offset;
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

static void write_sample(struct pprof *pprof, const struct measure *measure,
                         const struct tally *item)
{
    const struct model_process *process = &pprof->model->processes.items[item->process];
    char pid[16], rank[16] = "";
    snprintf(pid, sizeof pid, "%d", process->pid);
    if (process->rank >= 0)
        snprintf(rank, sizeof rank, "%d", process->rank);
    const char *const facts[LABELS][2] = {
        {"process", model_string(pprof->model, process->name)},
        {"pid", process->is_group ? "" : pid},
        {"rank", rank},
        {sources[measure->source].object, model_string(pprof->model, item->object)},
    };
    Pprof__Label labels[LABELS], *pointers[LABELS];
    Pprof__Sample sample = PPROF__SAMPLE__INIT;
    sample.label = pointers;
    for (size_t i = 0; i < LABELS; i++) {
        if (!facts[i][0] || !*facts[i][1])
            continue;
        pprof__label__init(pointers[sample.n_label++] = &labels[i]);
        labels[i].key = text_index(pprof, facts[i][0]);
        labels[i].str = text_index(pprof, facts[i][1]);
    }
    find_locations(pprof, item->stack);
    sample.n_location_id = pprof->location_ids.count;
    sample.location_id = pprof->location_ids.items;
    int64_t values[] = {(int64_t)amount_of(&item->amounts, &measure->count),
                        (int64_t)amount_of(&item->amounts, &measure->weight)};
    sample.n_value = ARRAY_SIZE(values);
    sample.value = values;
    PUT_ROW(pprof, sample, &sample);
}

static void write_sample_type(struct pprof *pprof, const char *name, const char *unit)
{
    Pprof__ValueType type = PPROF__VALUE_TYPE__INIT;
    type.type = text_index(pprof, name);
    type.unit = text_index(pprof, unit);
    PUT_ROW(pprof, sample_type, &type);
}

static void write_preamble(struct pprof *pprof, const struct measure *measure)
{
    const struct model_run *run = &pprof->model->run;
    PUT_ROW(pprof, string_table, "");
    write_sample_type(pprof, measure->profile.counted, "count");
    const char *units[] = {
        [UNIT_COUNT] = "count", [UNIT_BYTES] = "bytes", [UNIT_NS] = "nanoseconds"};
    /* pprof shows the last by default. */
    write_sample_type(pprof, measure->profile.name, units[measure->weight.unit]);
    Pprof__Profile times = PPROF__PROFILE__INIT;
    times.time_nanos = (int64_t)(run->start_ns + run->realtime_offset_ns);
    times.duration_nanos = (int64_t)(run->end_ns - run->start_ns);
    put_part(pprof, &times);
    VEC_EACH (note, &pprof->model->notes)
        PUT_ROW(pprof, comment, string_index(pprof, note->message));
}

int formats_write_pprof(const struct model *model, const struct measure *measure, FILE *out)
{
    struct pprof pprof = {.model = model, .out = out};
    if (deflateInit2(&pprof.zlib, Z_DEFAULT_COMPRESSION, Z_DEFLATED, GZIP_WINDOW, MEMORY_LEVEL,
                     Z_DEFAULT_STRATEGY) != Z_OK)
        return -ENOMEM;
    model_init(&pprof.texts);
    write_preamble(&pprof, measure);
    for (struct tally tally = {0}; measure_next(model, measure, &tally);)
        write_sample(&pprof, measure, &tally);
    compress_pending(&pprof, Z_FINISH);

    deflateEnd(&pprof.zlib);
    VEC_FREE(&pprof.pending);
    model_free(&pprof.texts);
    map_free(&pprof.mappings);
    map_free(&pprof.functions);
    map_free(&pprof.locations);
    VEC_FREE(&pprof.location_ids);
    return formats_flush(out);
}
