/* The heap's totals by stack, with their values at the peak and their history. */
#pragma once

#include "preload/thread/rows.h"

/* Always returns a row. `flags` are of enum wish_flag. */
ref heap_rows_find(struct thread *thread, ref stack, uint8_t tag, unsigned flags);

void heap_rows_follow_tag_peak(struct tagged_heap_row *tagged, int64_t change, uint64_t now);
void heap_rows_advance_period(struct thread *thread, uint64_t now);
void heap_rows_catch_up(struct heap_row *row, union heap_stamp stamp);

static ALWAYS_INLINE void heap_rows_follow_time(struct thread *thread, uint64_t now)
{
    if (UNLIKELY(now >= thread->period_ends))
        heap_rows_advance_period(thread, now);
}

/* Before a row changes, it saves what it held at the latest peak, and its history until now. */
static ALWAYS_INLINE void heap_row_follow_stamp(struct heap_row *row)
{
    union heap_stamp stamp = tracer.process->heap_stamp;
    if (UNLIKELY(row->stamp.both != stamp.both))
        heap_rows_catch_up(row, stamp);
}

static ALWAYS_INLINE void heap_row_touch(struct thread *thread, struct heap_row *row,
                                         int64_t change, uint64_t now)
{
    if (UNLIKELY(row->head.tag))
        heap_rows_follow_tag_peak((struct tagged_heap_row *)row, change, now);
    heap_rows_follow_time(thread, now);
    heap_row_follow_stamp(row);
}

/* One block comes or goes. */
struct heap_change {
    struct weight weight;
    bool frees, temporary;
    uint8_t sampled;
};

static ALWAYS_INLINE int64_t heap_change_bytes(struct heap_change change)
{
    return change.frees ? -(int64_t)change.weight.bytes : (int64_t)change.weight.bytes;
}

static ALWAYS_INLINE void heap_row_add(struct heap_row *row, struct heap_change change, bool shared)
{
    struct heap_counts *now = &row->now;
    row_add(shared, change.frees ? &now->freed_bytes : &now->allocated_bytes, change.weight.bytes);
    row_add(shared, change.frees ? &now->frees : &now->allocations, change.weight.count);
    if (change.frees)
        row_add(shared, &row->temporary, change.temporary * change.weight.count);
    if (change.sampled)
        row->sampled = true;
}

void heap_rows_change_others(struct thread *thread, struct heap_row *row, struct heap_change change,
                             uint64_t now);

/* The row may be anyone's. Another thread's own is left alone, and one with its key changes. */
static ALWAYS_INLINE void heap_row_change(struct thread *thread, struct heap_row *row,
                                          struct heap_change change, uint64_t now)
{
    if (UNLIKELY(row->head.owner != thread->slot_ref)) {
        heap_rows_change_others(thread, row, change, now);
        return;
    }
    heap_row_touch(thread, row, heap_change_bytes(change), now);
    heap_row_add(row, change, false);
}
