/* Recordings of version 1. They differ from today's only in their rows, which had no common head
 * and one list for each kind, and in leaving 0 in the fields that have been added since. */
#include "export/convert/base/reader.h"
#include "symbolize/base/memory.h"

struct old_slot {
    uint64_t counters[4];
    ref next, heap_rows, call_rows, zone_rows;
};

struct old_heap_row {
    ref next, stack, slot;
    uint16_t generation;
    uint8_t tag, sampled;
    union heap_stamp stamp;
    uint64_t temporary;
    struct heap_counts now, at_peak;
    float history[16];
};

struct old_tagged_heap_row {
    struct old_heap_row row;
    ref level;
    uint32_t epoch;
    struct heap_counts at_peak;
};

struct old_call_row {
    uint64_t count, errors, bytes, ticks, max_ticks, first, last;
    ref next, stack;
    uint64_t object;
    ref holder_stack, holder_context;
    uint16_t call;
    uint8_t action, object_kind;
    union scope scope;
    int64_t live, live_peak;
};

struct old_zone_row {
    ref next, site;
    union scope scope;
    uint64_t count, ticks, self_ticks, max_ticks, flops;
};

struct source {
    struct reader *reader;
    process_id process;
    uint32_t thread;
};

static struct row head_of(enum row_kind kind, ref stack, union scope scope)
{
    return (struct row){
        .stack = stack, .generation = scope.generation, .tag = scope.tag, .kind = kind};
}

static void list_copy(struct source source, const struct row *row, size_t bytes)
{
    void *copy = xmemdup(row, bytes, bytes);
    VEC_PUSH(&source.reader->copies, copy);
    reader_list_row(source.reader, source.process, (struct listed_row){copy, *row, source.thread});
}

static void list_heap_row(struct source source, ref where, struct old_heap_row old)
{
    struct tagged_heap_row new = {
        .row = {.head = head_of(ROW_HEAP, old.stack, (union scope){{old.generation, old.tag, 0}}),
                .stamp = old.stamp,
                .temporary = old.temporary,
                .now = old.now,
                .at_peak = old.at_peak,
                .sampled = old.sampled}};
    memcpy(new.row.history, old.history, sizeof old.history);
    const struct old_tagged_heap_row *tagged =
        old.tag ? reader_record(source.reader, where, sizeof *tagged) : NULL;
    if (tagged) {
        new.epoch = tagged->epoch;
        new.at_peak = tagged->at_peak;
    }
    list_copy(source, &new.row.head, sizeof new);
}

static void list_call_row(struct source source, struct old_call_row old)
{
    struct call_row new = {.head = head_of(ROW_CALL, old.stack, old.scope),
                           .count = old.count,
                           .errors = old.errors,
                           .bytes = old.bytes,
                           .ticks = old.ticks,
                           .max_ticks = old.max_ticks,
                           .first = old.first,
                           .last = old.last,
                           .object = old.object,
                           .holder_stack = old.holder_stack,
                           .holder_context = old.holder_context,
                           .call = old.call,
                           .action = old.action,
                           .object_kind = old.object_kind,
                           .live = old.live,
                           .live_peak = old.live_peak > 0 ? old.live_peak : 0};
    list_copy(source, &new.head, sizeof new);
}

static void list_zone_row(struct source source, struct old_zone_row old)
{
    struct zone_row new = {head_of(ROW_ZONE, old.site, old.scope),
                           old.count,
                           old.ticks,
                           old.self_ticks,
                           old.max_ticks,
                           old.flops};
    list_copy(source, &new.head, sizeof new);
}

void version_1_list_rows(struct reader *reader, process_id process, const void *slot,
                         uint32_t thread)
{
    struct source source = {reader, process, thread};
    struct old_slot lists;
    memcpy(&lists, slot, sizeof lists);
    const struct old_heap_row *heap;
    for (ref where = lists.heap_rows, previous = UINT32_MAX;
         (heap = reader_next_row(reader, where, &previous, sizeof *heap)); where = heap->next)
        list_heap_row(source, where, *heap);
    const struct old_call_row *call;
    for (ref where = lists.call_rows, previous = UINT32_MAX;
         (call = reader_next_row(reader, where, &previous, sizeof *call)); where = call->next)
        list_call_row(source, *call);
    const struct old_zone_row *zone;
    for (ref where = lists.zone_rows, previous = UINT32_MAX;
         (zone = reader_next_row(reader, where, &previous, sizeof *zone)); where = zone->next)
        list_zone_row(source, *zone);
}
