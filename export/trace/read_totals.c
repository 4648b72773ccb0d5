/* The embedded tables, back into the model. */
#include "export/trace/reader.h"
#include "export/trace/totals.pb-c.h"
#include "export/trace/totals_fields.h"
#include "symbolize/base/memory.h"

/* The field lists copy from `row` to `item`, and return false for a bad id. */
#define NUMBER(field) item.field = row->field;
#define ID(field, table)                          \
    if (row->field >= reader->model->table.count) \
        return false;                             \
    NUMBER(field)
#define NEEDED(field, table) \
    if (!row->field)         \
        return false;        \
    ID(field, table)
#define CHOICE(field, last, otherwise) item.field = row->field <= (last) ? row->field : (otherwise);

/* Adds `item` to the run's table, or to that of the row's capture. */
#define ADD_TOTAL(table)                                                        \
    if (row->capture > reader->model->captures.count)                           \
        return false;                                                           \
    if (row->capture)                                                           \
        VEC_PUSH(&reader->model->captures.items[row->capture - 1].table, item); \
    else                                                                        \
        VEC_PUSH(&reader->model->table, item);

/* A row of an indexed table also takes this much in the index and the allocator. */
enum { INDEXED_BYTES = 64 };

static void copy_numbers(uint64_t *to, size_t capacity, const uint64_t *from, size_t count)
{
    for (size_t i = 0; i < count && i < capacity; i++)
        to[i] = from[i];
}

static bool read_run(struct reader *reader, const void *message)
{
    const Totals__Run *row = message;
    struct model_run item = {0};
    RUN_FIELDS
    reader->model->run = item;
    return true;
}

static struct model_heap heap_of(const Totals__Heap *row)
{
    struct model_heap item = {0};
    HEAP_FIELDS
    copy_numbers(item.size_classes, SIZE_CLASSES, row->size_classes, row->n_size_classes);
    return item;
}

static bool read_process(struct reader *reader, const void *message)
{
    const Totals__Process *row = message;
    struct model_process item = {0};
    PROCESS_FIELDS
    if (row->heap)
        item.heap = heap_of(row->heap);
    /* Only an earlier process can be a parent, so a walk up the tree always ends. */
    if (item.parent >= reader->model->processes.count)
        item.parent = 0;
    VEC_PUSH(&reader->model->processes, item);
    return true;
}

static bool read_thread(struct reader *reader, const void *message)
{
    const Totals__Thread *row = message;
    struct model_thread item = {0};
    THREAD_FIELDS
    VEC_PUSH(&reader->model->threads, item);
    return true;
}

static bool read_note(struct reader *reader, const void *message)
{
    const Totals__Note *row = message;
    struct model_note item = {0};
    NOTE_FIELDS
    VEC_PUSH(&reader->model->notes, item);
    return true;
}

/* In an indexed table, a repeated row would get no id of its own, and shift all later ones. */
static bool read_string(struct reader *reader, struct wire_span text)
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

static bool read_module(struct reader *reader, const void *message)
{
    const Totals__Module *row = message;
    struct model_module item = {0};
    MODULE_FIELDS
    size_t id = reader->model->modules.count;
    return model_add_module(reader->model, item) == id;
}

static bool read_frame(struct reader *reader, const void *message)
{
    const Totals__Frame *row = message;
    struct model_frame item = {0};
    FRAME_FIELDS
    size_t id = reader->model->frames.count;
    return model_add_frame(reader->model, item) == id;
}

static bool read_stack(struct reader *reader, const void *message)
{
    const Totals__Stack *row = message;
    struct model *model = reader->model;
    for (size_t i = 0; i < row->n_frames; i++)
        if (!row->frames[i] || row->frames[i] >= model->frames.count)
            return false;
    size_t id = model->stacks.count;
    return row->caller < model->frames.count &&
           row->n_frames <= UINT32_MAX - model->stack_frames.count &&
           reader_spend(reader, row->n_frames * sizeof(frame_id)) &&
           model_add_stack(model, row->frames, row->n_frames, row->caller) == id;
}

static struct heap_flow flow_of(const Totals__HeapFlow *row)
{
    struct heap_flow item = {0};
    if (row) {
        HEAP_FLOW_FIELDS
    }
    return item;
}

static bool is_possible(const struct heap_flow *flow)
{
    return flow->freed_bytes <= flow->allocated_bytes && flow->frees <= flow->allocations;
}

static bool can_follow(const struct heap_flow *earlier, const struct heap_flow *later)
{
    return earlier->allocated_bytes <= later->allocated_bytes &&
           earlier->allocations <= later->allocations &&
           earlier->freed_bytes <= later->freed_bytes && earlier->frees <= later->frees;
}

static bool read_heap_site(struct reader *reader, const void *message)
{
    const Totals__HeapSite *row = message;
    struct model_heap_site item = {.at_peak = flow_of(row->at_peak),
                                   .at_end = flow_of(row->at_end)};
    HEAP_SITE_FIELDS
    if (!is_possible(&item.at_peak) || !is_possible(&item.at_end) ||
        !can_follow(&item.at_peak, &item.at_end))
        return false;
    copy_numbers(item.history, HISTORY_POINTS, row->history, row->n_history);
    ADD_TOTAL(heap_sites)
    return true;
}

static bool read_call_total(struct reader *reader, const void *message)
{
    const Totals__CallTotal *row = message;
    struct model_call_total item = {0};
    CALL_TOTAL_FIELDS
    if (row->category >= CATEGORY_COUNT)
        return true;
    ADD_TOTAL(call_totals)
    return true;
}

static bool read_zone(struct reader *reader, const void *message)
{
    const Totals__Zone *row = message;
    struct model_zone item = {0};
    ZONE_FIELDS
    ADD_TOTAL(zones)
    return true;
}

static bool read_capture(struct reader *reader, const void *message)
{
    const Totals__Capture *row = message;
    struct model_capture item = {0};
    CAPTURE_FIELDS
    VEC_PUSH(&reader->model->captures, item);
    return true;
}

static bool read_capture_heap(struct reader *reader, const void *message)
{
    const Totals__CaptureHeap *row = message;
    struct model_capture_heap item = {0};
    CAPTURE_HEAP_FIELDS
    if (!row->capture || row->capture > reader->model->captures.count || !row->heap)
        return false;
    item.heap = heap_of(row->heap);
    VEC_PUSH(&reader->model->captures.items[row->capture - 1].heaps, item);
    return true;
}

static bool read_blocked(struct reader *reader, const void *message)
{
    const Totals__Blocked *row = message;
    struct model_blocked item = {0};
    BLOCKED_FIELDS
    if (row->category < CATEGORY_COUNT)
        VEC_PUSH(&reader->model->blocked, item);
    return true;
}

static bool read_counter(struct reader *reader, const void *message)
{
    const Totals__Counter *row = message;
    struct model_counter item = {0};
    COUNTER_FIELDS
    if (reader->parts == PERFETTO_EVERYTHING)
        VEC_PUSH(&reader->model->counters, item);
    return true;
}

static uint8_t arg_named(const char *name)
{
    for (int arg = 0; arg < ARG_KINDS; arg++)
        if (arg != ARG_CATEGORY && !strcmp(arg_specs[arg].name, name))
            return arg;
    return ARG_UNKNOWN;
}

static bool read_timeline_key(struct reader *reader, const void *message)
{
    const Totals__TimelineKey *row = message;
    reader->has_all_tables = true; /* this row is the last */
    reader->id_base = row->id_base;
    reader->args.count = 0;
    for (size_t i = 0; i < row->n_arg_names; i++)
        VEC_PUSH(&reader->args, arg_named(row->arg_names[i]));
    return true;
}

static const struct table_spec {
    const ProtobufCMessageDescriptor *row;
    bool (*read)(struct reader *reader, const void *message);
    size_t item_bytes; /* what a row adds to the model */
} table_specs[] = {
    [TABLE_RUN] = {&totals__run__descriptor, read_run, 0},
    [TABLE_PROCESSES] = {&totals__process__descriptor, read_process, sizeof(struct model_process)},
    [TABLE_THREADS] = {&totals__thread__descriptor, read_thread, sizeof(struct model_thread)},
    [TABLE_NOTES] = {&totals__note__descriptor, read_note, sizeof(struct model_note)},
    [TABLE_MODULES] = {&totals__module__descriptor, read_module, INDEXED_BYTES},
    [TABLE_FRAMES] = {&totals__frame__descriptor, read_frame, INDEXED_BYTES},
    [TABLE_STACKS] = {&totals__stack__descriptor, read_stack, INDEXED_BYTES},
    [TABLE_HEAP_SITES] = {&totals__heap_site__descriptor, read_heap_site,
                          sizeof(struct model_heap_site)},
    [TABLE_CALL_TOTALS] = {&totals__call_total__descriptor, read_call_total,
                           sizeof(struct model_call_total)},
    [TABLE_BLOCKED] = {&totals__blocked__descriptor, read_blocked, sizeof(struct model_blocked)},
    [TABLE_COUNTERS] = {&totals__counter__descriptor, read_counter, sizeof(struct model_counter)},
    [TABLE_TIMELINE_KEY] = {&totals__timeline_key__descriptor, read_timeline_key, 0},
    [TABLE_ZONES] = {&totals__zone__descriptor, read_zone, sizeof(struct model_zone)},
    [TABLE_CAPTURES] = {&totals__capture__descriptor, read_capture, sizeof(struct model_capture)},
    [TABLE_CAPTURE_HEAPS] = {&totals__capture_heap__descriptor, read_capture_heap,
                             sizeof(struct model_capture_heap)},
};

bool read_table_row(struct reader *reader, uint64_t table, struct wire_span row)
{
    if (table == TABLE_STRINGS)
        return read_string(reader, row);
    if (table >= ARRAY_SIZE(table_specs) || !table_specs[table].row)
        return true;
    const struct table_spec *spec = &table_specs[table];
    ProtobufCMessage *message = protobuf_c_message_unpack(spec->row, NULL, row.size, row.data);
    if (!message)
        return false;
    bool valid = reader_spend(reader, spec->item_bytes) && spec->read(reader, message);
    protobuf_c_message_free_unpacked(message, NULL);
    return valid;
}
