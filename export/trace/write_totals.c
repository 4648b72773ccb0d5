/* The model's tables, embedded for libtrace's own commands. A row follows those it refers to. */
#include "export/trace/codec.h"
#include "export/trace/writer.h"
#include "symbolize/base/memory.h"

static wire_buffer *next_row(struct writer *writer)
{
    return sink_buffer(writer->sink, CHUNK_TABLES);
}

static void write_rows(struct writer *writer, const struct model_table *table, const void *owner,
                       size_t first, uint32_t part)
{
    struct codec codec;
    codec_init(&codec, table->name, table->fields);
    for (size_t place = first; place < table_rows(table, owner)->count; place++)
        codec_pack(&codec, table_row(table, owner, place), part, next_row(writer));
}

static void write_tables(struct writer *writer, int first, int end)
{
    for (int table = first; table < end; table++)
        write_rows(writer, &model_tables[table], writer->model, table < MODEL_NOTES, 0);
}

static void write_stacks(struct writer *writer)
{
    enum { NUMBER_BYTES = 12 }; /* the most that one packs into */
    const struct model *model = writer->model;
    uint32_t table = codec_table_number("stacks");
    for (stack_id id = 1; id < model->stacks.count; id++) {
        Totals__Stack row = TOTALS__STACK__INIT;
        row.n_frames = model->stacks.items[id].depth;
        row.frames = &model->stack_frames.items[model->stacks.items[id].first];
        row.caller = model->stacks.items[id].caller;
        wire_put_small_message(next_row(writer), table, &row.base,
                               (row.n_frames + 2) * NUMBER_BYTES);
    }
}

static void write_timeline_key(struct writer *writer)
{
    char *names[ARG_KINDS];
    for (int arg = 0; arg < ARG_KINDS; arg++)
        names[arg] = (char *)arg_specs[arg].name;
    Totals__TimelineKey row = TOTALS__TIMELINE_KEY__INIT;
    row.revision = FORMAT_REVISION;
    row.id_base = writer->id_base;
    row.n_arg_names = ARG_KINDS;
    row.arg_names = names;
    wire_put_message(next_row(writer), codec_table_number("timeline_key"), &row.base);
}

void write_totals(struct writer *writer)
{
    const struct model *model = writer->model;
    uint32_t strings = codec_table_number("strings");
    for (string_id id = 1; id < model->strings.count; id++) {
        const char *text = model_string(model, id);
        wire_put_bytes(next_row(writer), strings, text, strlen(text));
    }
    struct codec codec;
    codec_init(&codec, "run", run_fields);
    codec_pack(&codec, &model->run, 0, next_row(writer));
    write_tables(writer, 0, MODEL_BLOCKED);
    write_stacks(writer);
    for (size_t part = 0; part < model_parts(model); part++)
        for (size_t table = 0; table < TOTALS_TABLES; table++)
            write_rows(writer, &totals_tables[table], model_part(model, part), 0, part);
    write_tables(writer, MODEL_BLOCKED, MODEL_TABLES);
    write_timeline_key(writer);
}
