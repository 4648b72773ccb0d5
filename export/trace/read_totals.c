/* The embedded tables, back into the model. */
#include "export/trace/reader.h"
#include "export/trace/totals.pb-c.h"
#include "symbolize/base/memory.h"

/* A row of an indexed table also takes this much in the index and the allocator. */
enum { INDEXED_BYTES = 64 };

/* In an indexed table, a repeated row would get no id of its own, and shift all later ones. */
static bool read_string(struct trace_reader *reader, struct wire_span text)
{
    size_t id = reader->model->strings.count;
    if (!reader_spend(reader, INDEXED_BYTES) ||
        model_add_text(reader->model, (const char *)text.data, text.size) != id)
        return false;
    reader->string_count = id + 1;
    /* Its bytes were paid for when they were inflated, but replacing bad ones makes more. */
    size_t kept = strlen(model_string(reader->model, id));
    return kept <= text.size || reader_spend(reader, kept - text.size);
}

static bool add_stack(struct trace_reader *reader, const Totals__Stack *row)
{
    struct model *model = reader->model;
    for (size_t i = 0; i < row->n_frames; i++)
        if (!row->frames[i] || row->frames[i] >= model->frames.count)
            return false;
    size_t id = model->stacks.count;
    return row->caller < model->frames.count &&
           row->n_frames <= UINT32_MAX - model->stack_frames.count &&
           reader_spend(reader, INDEXED_BYTES + row->n_frames * sizeof(frame_id)) &&
           model_add_stack(model, row->frames, row->n_frames, row->caller) == id;
}

static bool read_stack(struct trace_reader *reader, struct wire_span bytes)
{
    Totals__Stack *row = totals__stack__unpack(NULL, bytes.size, bytes.data);
    bool valid = row && add_stack(reader, row);
    totals__stack__free_unpacked(row, NULL);
    return valid;
}

static uint8_t arg_named(const char *name)
{
    for (int arg = 0; arg < ARG_KINDS; arg++)
        if (arg != ARG_CATEGORY && !strcmp(arg_specs[arg].name, name))
            return arg;
    return ARG_UNKNOWN;
}

static bool read_timeline_key(struct trace_reader *reader, struct wire_span bytes)
{
    Totals__TimelineKey *row = totals__timeline_key__unpack(NULL, bytes.size, bytes.data);
    if (!row)
        return false;
    reader->has_all_tables = true; /* this row is the last */
    reader->revision = row->revision;
    reader->id_base = row->id_base;
    reader->args.count = 0;
    for (size_t i = 0; i < row->n_arg_names; i++)
        VEC_PUSH(&reader->args, arg_named(row->arg_names[i]));
    totals__timeline_key__free_unpacked(row, NULL);
    return true;
}

static bool read_run(struct trace_reader *reader, struct wire_span bytes)
{
    uint32_t part;
    codec_init(&reader->codec, "run", run_fields);
    return codec_unpack(&reader->codec, bytes, reader->model, &reader->model->run, &part) ==
           ROW_VALID;
}

static bool read_described_row(struct trace_reader *reader, struct wire_span bytes)
{
    const struct model_table *table = reader->table;
    struct model *model = reader->model;
    union {
        struct any_row any;
        struct model_module module;
        struct model_frame frame;
    } row;
    memset(&row, 0, table->row_bytes);
    uint32_t part;
    enum row_verdict verdict = codec_unpack(&reader->codec, bytes, model, &row, &part);
    if (verdict != ROW_VALID)
        return verdict == ROW_SKIPPED;
    if ((table->is_possible && !table->is_possible(&row)) ||
        !reader_spend(reader, table->row_bytes))
        return false;
    void *owner = reader->codec.part ? (void *)model_part(model, part) : model;
    size_t id = table_rows(table, owner)->count;
    if (table == &model_tables[MODEL_MODULES])
        return reader_spend(reader, INDEXED_BYTES) && model_add_module(model, row.module) == id;
    if (table == &model_tables[MODEL_FRAMES])
        return reader_spend(reader, INDEXED_BYTES) && model_add_frame(model, row.frame) == id;
    if (table != &model_tables[MODEL_COUNTERS] || reader->parts == PERFETTO_EVERYTHING)
        table_push(table, owner, &row);
    return true;
}

static void choose_among(struct trace_reader *reader, const char *name,
                         const struct model_table *tables, size_t count)
{
    for (const struct model_table *table = tables; table < tables + count; table++)
        if (!strcmp(table->name, name)) {
            codec_init(&reader->codec, name, table->fields);
            reader->table = table;
            reader->read_row = read_described_row;
        }
}

static void choose_table(struct trace_reader *reader, const char *name)
{
    reader->read_row = !strcmp(name, "strings")        ? read_string
                       : !strcmp(name, "stacks")       ? read_stack
                       : !strcmp(name, "run")          ? read_run
                       : !strcmp(name, "timeline_key") ? read_timeline_key
                                                       : NULL;
    choose_among(reader, name, model_tables, MODEL_TABLES);
    choose_among(reader, name, totals_tables, TOTALS_TABLES);
}

bool read_table_row(struct trace_reader *reader, uint64_t table, struct wire_span row)
{
    if (table != reader->table_number) {
        const ProtobufCFieldDescriptor *known =
            table <= INT32_MAX
                ? protobuf_c_message_descriptor_get_field(&totals__tables__descriptor, table)
                : NULL;
        choose_table(reader, known ? known->name : "");
        reader->table_number = table;
    }
    return !reader->read_row || reader->read_row(reader, row);
}
