#include "preload/memory/mappings.h"

#include <sys/mman.h>

#include "preload/base/latch.h"
#include "preload/calls/live_counts.h"
#include "preload/io/descriptors.h"
#include "preload/memory/mapping_table.h"

/* Without signals: a collector may suspend a thread in a handler, and then map memory itself. */
static struct mappings *take_table(void)
{
    struct mappings *table = current->slot && (image.categories >> CATEGORY_MMAP & 1)
                                 ? private_get(&tracer.mappings, sizeof *table)
                                 : NULL;
    if (!table)
        return NULL;
    uint64_t signals = single_threaded() ? 0 : signals_block_handlers();
    if (tracer_take_latch(&table->lock)) {
        table->holder_signals = signals;
        return table;
    }
    if (!single_threaded())
        signals_restore(signals);
    return NULL;
}

static void drop_table(struct mappings *table)
{
    uint64_t signals = table->holder_signals;
    latch_drop(&table->lock);
    if (!single_threaded())
        signals_restore(signals);
}

static uintptr_t end_of(const void *address, size_t bytes)
{
    return ((uintptr_t)address + bytes + sys_page_bytes() - 1) & -sys_page_bytes();
}

static void account(const struct mapping *mapping, int64_t sign)
{
    int64_t change = sign * (int64_t)(mapping->end - mapping->start);
    int64_t bytes = atomic_fetch_add(&tracer.process->mapped_bytes, change) + change;
    raise_atomically(&tracer.process->peak_mapped_bytes, bytes > 0 ? bytes : 0);
    live_counts_change(mapping->row, change);
}

static void insert(struct mappings *table, struct mapping mapping)
{
    if (mapping.start < mapping.end && mapping_table_add(table, mapping))
        account(&mapping, 1);
}

/* Returns the lowest of the parts that it cut out, stretched to their total size. What is left
 * above a hole, or above a new mapping, can be found from what lies below. */
static struct mapping cut(struct mappings *table, uintptr_t start, uintptr_t end, bool is_refilled)
{
    struct mapping old = {.start = end}, lowest = {0};
    size_t total = 0;
    while (old.start > start && mapping_table_take(table, start, end, &old)) {
        lowest = old;
        account(&old, -1);
        insert(table, (struct mapping){end, old.end, old.path, old.row,
                                       old.is_placed || old.start < start || is_refilled});
        insert(table, (struct mapping){old.start, start, old.path, old.row, old.is_placed});
        total += (old.end < end ? old.end : end) - (old.start > start ? old.start : start);
    }
    lowest.end = lowest.start + total;
    return lowest;
}

COLD void mappings_forget_all(void)
{
    struct mappings *table = tracer.mappings;
    if (table && tracer_take_latch(&table->lock)) {
        for (struct mapping old; mapping_table_take(table, 0, UINTPTR_MAX, &old);)
            continue;
        latch_drop(&table->lock);
    }
}

void mapping_begin(struct call *call, struct call_type *type, void *address, size_t bytes, int fd,
                   const struct unwind_origin *origin)
{
    struct thread *thread = call_enter(call, type, EVENT_MAP, origin);
    if (!thread)
        return;
    if (call->action == ACTION_MAP && fd < 0 && scripts_map_arena(bytes, origin))
        call->event.stack = stacks_capture_at(thread, origin, SCRIPT_ARENA);
    call->event.address = (uintptr_t)address;
    call->event.bytes = bytes;
    call->event.mapped_path = descriptors_path(thread, fd);
    call_start(call);
}

struct mapping_taken mapping_remove(struct call *call, void *address, size_t bytes)
{
    bool valid = bytes && (uintptr_t)address % sys_page_bytes() == 0 &&
                 end_of(address, bytes) > (uintptr_t)address;
    struct mappings *table = valid ? take_table() : NULL;
    if (!table)
        return (struct mapping_taken){0};
    struct mapping taken = cut(table, (uintptr_t)address, end_of(address, bytes), false);
    drop_table(table);
    call->event.mapped_path = taken.path;
    return (struct mapping_taken){address, taken.end - taken.start, taken.path, taken.row,
                                  taken.is_placed};
}

void mapping_restore(struct mapping_taken taken)
{
    struct mappings *table = taken.bytes ? take_table() : NULL;
    if (!table)
        return;
    uintptr_t start = (uintptr_t)taken.address, end = end_of(taken.address, taken.bytes);
    cut(table, start, end, true);
    insert(table, (struct mapping){start, end, taken.path, taken.row, taken.is_placed});
    drop_table(table);
}

void mapping_end(struct call *call, void *address, size_t bytes)
{
    bool failed = address == MAP_FAILED, made = address && !failed;
    struct thread *thread = call_stop(call, failed ? errno : 0);
    if (!thread)
        return;
    ref path = call->event.mapped_path;
    struct call_key key = {
        .object = path, .object_kind = path ? OBJECT_NAME : OBJECT_NONE, .action = call->action};
    ref row = call_count(call, key, failed ? 0 : bytes);
    if (made) {
        mapping_restore((struct mapping_taken){address, bytes, path, call_holder(call, row),
                                               call->event.address == (uintptr_t)address});
        call->event.address = (uintptr_t)address;
    }
    ring_add(&thread->ring, &call->event);
    if (!failed)
        ring_add(&thread->ring, &(struct event){.start = call->event.end,
                                                .bytes = tracer.process->mapped_bytes,
                                                .tid = thread->tid,
                                                .kind = EVENT_MAPPED_BYTES});
    thread_leave(thread);
}
