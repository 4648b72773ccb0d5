#include "preload/memory/heap_rows.h"

static ref find_level(union scope scope)
{
    ref head = tracer.process->tag_levels, added = 0;
    for (;;) { /* each turn follows another thread's success */
        struct tag_level *level;
        int left = UINT16_MAX;
        for (ref where = head; (level = recording_find(where, sizeof *level)) && left--;
             where = level->next)
            if (level->scope.all == scope.all)
                return where;
        if (!added && !recording_allocate(sizeof *level, &added))
            return 0;
        level = recording_at(added);
        level->next = head;
        level->scope = scope;
        if (atomic_compare_exchange_strong(&tracer.process->tag_levels, &head, added))
            return added;
    }
}

static void describe(struct row *head, const void *unused)
{
    (void)unused;
    ((struct heap_row *)head)->stamp.both = tracer.process->heap_stamp.both;
    if (head->tag && head->sharing != ROW_OF_TREE)
        ((struct tagged_heap_row *)head)->level =
            find_level((union scope){{head->generation, head->tag, 0}});
}

static ref find(struct thread *thread, enum row_kind kind, ref stack, uint8_t tag, unsigned flags)
{
    uint64_t key = row_key(kind, tag, stack, 0);
    ref where = rows_own(thread, key);
    if (where)
        return where;
    return rows_get(thread, &(struct row_wish){key, stack, kind, tag, flags, describe, NULL});
}

NOINLINE ref heap_rows_find(struct thread *thread, ref stack, uint8_t tag, unsigned flags)
{
    ref where = stack == REF_OTHER ? 0 : find(thread, ROW_HEAP, stack, tag, flags);
    if (where)
        return where;
    where = thread->slot_ref + offsetof(struct slot, other_heap) / REF_BYTES;
    if (stack != REF_OTHER) {
        recording.header->lost_stacks++;
        cache_add(&thread->rows,
                  (struct cache_entry){.key = row_key(ROW_HEAP, tag, stack, 0), .first = where});
    }
    return where;
}

NOINLINE void heap_rows_follow_tag_peak(struct tagged_heap_row *tagged, int64_t change,
                                        uint64_t now)
{
    struct tag_level *level = recording_find(tagged->level, sizeof *level);
    if (!level)
        return;
    if (tagged->epoch != level->epoch) {
        tagged->at_peak = tagged->row.now;
        tagged->epoch = level->epoch;
    }
    int64_t bytes = atomic_fetch_add(&level->bytes, change) + change;
    if (bytes > level->peak_bytes) {
        level->peak_bytes = bytes;
        level->peak_time = now;
        level->epoch++;
    }
}

NOINLINE void heap_rows_catch_up(struct heap_row *row, union heap_stamp stamp)
{
    union heap_stamp old = row->stamp;
    struct heap_counts now = row->now;
    if (stamp.period < old.period)
        stamp.period = old.period;
    /* Of threads that share a row, one does this. An owner's stamp goes last, in case of a kill. */
    bool shared = row->head.sharing != ROW_OF_THREAD;
    if (shared && !__atomic_compare_exchange_n(&row->stamp.both, &old.both, stamp.both, false,
                                               __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST))
        return;
    if (old.epoch != stamp.epoch)
        row->at_peak = now;
    if (old.period < stamp.period)
        history_advance(row->history, old.period, stamp.period,
                        (float)(int64_t)(now.allocated_bytes - now.freed_bytes));
    SIGNAL_FENCE();
    if (!shared)
        row->stamp.both = stamp.both;
}

NOINLINE void heap_rows_advance_period(struct thread *thread, uint64_t now)
{
    struct recorded_process *process = tracer.process;
    uint32_t period = history_period(now > process->start ? now - process->start : 0);
    if (period > process->heap_stamp.period)
        process->heap_stamp.period = period;
    thread->period_ends =
        process->start + ((period % HISTORY_POINTS + 1ull) << period / HISTORY_POINTS);
}

NOINLINE void heap_rows_change_others(struct thread *thread, struct heap_row *row,
                                      struct heap_change change, uint64_t now)
{
    struct row head = row->head;
    if (head.sharing == ROW_OF_THREAD) {
        row = recording_at(heap_rows_find(thread, head.stack, head.tag, WISH_IN_PROCESS));
    } else if (head.sharing == ROW_OF_TREE) {
        heap_row_add(row, change, true);
        tracer.tree_heap_bytes += heap_change_bytes(change);
        ref rest = find(thread, ROW_HEAP_REST, REF_OTHER, head.tag, WISH_IN_PROCESS);
        if (!rest)
            return;
        row = recording_at(rest);
    }
    heap_row_touch(thread, row, heap_change_bytes(change), now);
    if (row->head.sharing == ROW_OF_THREAD)
        heap_row_add(row, change, false);
    else
        heap_row_add(row, change, true);
}
