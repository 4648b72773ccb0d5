/* The model's tables, embedded for libtrace's own commands. */
#include "export/trace/totals_fields.h"
#include "export/trace/writer.h"
#include "symbolize/base/memory.h"

/* The field lists copy from `item` to `row`. */
#define NUMBER(field) row.field = item->field;
#define ID(field, table) NUMBER(field)
#define NEEDED(field, table) NUMBER(field)
#define CHOICE(field, last, otherwise) NUMBER(field)

/* No row of numbers takes more: the longest has about 60, of at most 12 bytes each. */
enum { ROW_BYTES = 1024, ID_BYTES = 5 };

static void put_row(struct writer *writer, enum table table, const ProtobufCMessage *row)
{
    wire_put_small_message(sink_buffer(writer->sink, CHUNK_TABLES), table, row, ROW_BYTES);
}

static size_t without_trailing_zeros(const uint64_t *values, size_t count)
{
    while (count && !values[count - 1])
        count--;
    return count;
}

static void write_run(struct writer *writer, const struct model_run *item)
{
    Totals__Run row = TOTALS__RUN__INIT;
    RUN_FIELDS
    put_row(writer, TABLE_RUN, &row.base);
}

static Totals__Heap heap_row(const struct model_heap *item)
{
    Totals__Heap row = TOTALS__HEAP__INIT;
    HEAP_FIELDS
    row.n_size_classes = without_trailing_zeros(item->size_classes, SIZE_CLASSES);
    row.size_classes = (uint64_t *)item->size_classes;
    return row;
}

static void write_process(struct writer *writer, const struct model_process *item)
{
    Totals__Process row = TOTALS__PROCESS__INIT;
    PROCESS_FIELDS
    Totals__Heap heap = heap_row(&item->heap);
    row.heap = &heap;
    put_row(writer, TABLE_PROCESSES, &row.base);
}

static void write_thread(struct writer *writer, const struct model_thread *item)
{
    Totals__Thread row = TOTALS__THREAD__INIT;
    THREAD_FIELDS
    put_row(writer, TABLE_THREADS, &row.base);
}

static void write_note(struct writer *writer, const struct model_note *item)
{
    Totals__Note row = TOTALS__NOTE__INIT;
    NOTE_FIELDS
    put_row(writer, TABLE_NOTES, &row.base);
}

static void write_module(struct writer *writer, const struct model_module *item)
{
    Totals__Module row = TOTALS__MODULE__INIT;
    MODULE_FIELDS
    put_row(writer, TABLE_MODULES, &row.base);
}

static void write_frame(struct writer *writer, const struct model_frame *item)
{
    Totals__Frame row = TOTALS__FRAME__INIT;
    FRAME_FIELDS
    put_row(writer, TABLE_FRAMES, &row.base);
}

static void write_stack(struct writer *writer, const struct model_stack *item)
{
    Totals__Stack row = TOTALS__STACK__INIT;
    row.n_frames = item->depth;
    row.frames = &writer->model->stack_frames.items[item->first];
    row.caller = item->caller;
    wire_put_small_message(sink_buffer(writer->sink, CHUNK_TABLES), TABLE_STACKS, &row.base,
                           ROW_BYTES + (size_t)item->depth * ID_BYTES);
}

static Totals__HeapFlow flow_row(const struct heap_flow *item)
{
    Totals__HeapFlow row = TOTALS__HEAP_FLOW__INIT;
    HEAP_FLOW_FIELDS
    return row;
}

static void write_heap_site(struct writer *writer, const struct model_heap_site *item,
                            uint32_t capture)
{
    Totals__HeapSite row = TOTALS__HEAP_SITE__INIT;
    HEAP_SITE_FIELDS
    row.capture = capture;
    Totals__HeapFlow at_peak = flow_row(&item->at_peak), at_end = flow_row(&item->at_end);
    row.at_peak = &at_peak;
    row.at_end = &at_end;
    row.n_history = without_trailing_zeros(item->history, HISTORY_POINTS);
    row.history = (uint64_t *)item->history;
    put_row(writer, TABLE_HEAP_SITES, &row.base);
}

static void write_call_total(struct writer *writer, const struct model_call_total *item,
                             uint32_t capture)
{
    Totals__CallTotal row = TOTALS__CALL_TOTAL__INIT;
    CALL_TOTAL_FIELDS
    row.capture = capture;
    put_row(writer, TABLE_CALL_TOTALS, &row.base);
}

static void write_zone(struct writer *writer, const struct model_zone *item, uint32_t capture)
{
    Totals__Zone row = TOTALS__ZONE__INIT;
    ZONE_FIELDS
    row.capture = capture;
    put_row(writer, TABLE_ZONES, &row.base);
}

static void write_capture_heap(struct writer *writer, const struct model_capture_heap *item,
                               uint32_t capture)
{
    Totals__CaptureHeap row = TOTALS__CAPTURE_HEAP__INIT;
    CAPTURE_HEAP_FIELDS
    row.capture = capture;
    Totals__Heap heap = heap_row(&item->heap);
    row.heap = &heap;
    put_row(writer, TABLE_CAPTURE_HEAPS, &row.base);
}

static void write_capture(struct writer *writer, const struct model_capture *item, uint32_t id)
{
    Totals__Capture row = TOTALS__CAPTURE__INIT;
    CAPTURE_FIELDS
    put_row(writer, TABLE_CAPTURES, &row.base);
    VEC_EACH (heap, &item->heaps)
        write_capture_heap(writer, heap, id);
    VEC_EACH (site, &item->heap_sites)
        write_heap_site(writer, site, id);
    VEC_EACH (total, &item->call_totals)
        write_call_total(writer, total, id);
    VEC_EACH (zone, &item->zones)
        write_zone(writer, zone, id);
}

static void write_blocked(struct writer *writer, const struct model_blocked *item)
{
    Totals__Blocked row = TOTALS__BLOCKED__INIT;
    BLOCKED_FIELDS
    put_row(writer, TABLE_BLOCKED, &row.base);
}

static void write_counter(struct writer *writer, const struct model_counter *item)
{
    Totals__Counter row = TOTALS__COUNTER__INIT;
    COUNTER_FIELDS
    put_row(writer, TABLE_COUNTERS, &row.base);
}

static void write_timeline_key(struct writer *writer)
{
    char *names[ARG_KINDS];
    for (int arg = 0; arg < ARG_KINDS; arg++)
        names[arg] = (char *)arg_specs[arg].name;
    Totals__TimelineKey row = TOTALS__TIMELINE_KEY__INIT;
    row.id_base = writer->id_base;
    row.n_arg_names = ARG_KINDS;
    row.arg_names = names;
    wire_put_message(sink_buffer(writer->sink, CHUNK_TABLES), TABLE_TIMELINE_KEY, &row.base);
}

void write_totals(struct writer *writer)
{
    const struct model *model = writer->model;
    for (string_id id = 1; id < model->strings.count; id++) {
        const char *text = model_string(model, id);
        wire_put_bytes(sink_buffer(writer->sink, CHUNK_TABLES), TABLE_STRINGS, text, strlen(text));
    }
    write_run(writer, &model->run);
    for (process_id id = 1; id < model->processes.count; id++)
        write_process(writer, &model->processes.items[id]);
    for (thread_id id = 1; id < model->threads.count; id++)
        write_thread(writer, &model->threads.items[id]);
    for (size_t i = 0; i < model->notes.count; i++)
        write_note(writer, &model->notes.items[i]);
    for (module_id id = 1; id < model->modules.count; id++)
        write_module(writer, &model->modules.items[id]);
    for (frame_id id = 1; id < model->frames.count; id++)
        write_frame(writer, &model->frames.items[id]);
    for (stack_id id = 1; id < model->stacks.count; id++)
        write_stack(writer, &model->stacks.items[id]);
    for (size_t i = 0; i < model->heap_sites.count; i++)
        write_heap_site(writer, &model->heap_sites.items[i], 0);
    for (size_t i = 0; i < model->call_totals.count; i++)
        write_call_total(writer, &model->call_totals.items[i], 0);
    for (size_t i = 0; i < model->zones.count; i++)
        write_zone(writer, &model->zones.items[i], 0);
    for (size_t i = 0; i < model->captures.count; i++)
        write_capture(writer, &model->captures.items[i], i + 1);
    for (size_t i = 0; i < model->blocked.count; i++)
        write_blocked(writer, &model->blocked.items[i]);
    for (size_t i = 0; i < model->counters.count; i++)
        write_counter(writer, &model->counters.items[i]);
    write_timeline_key(writer);
}
