#include "preload/memory/heap_rows.h"
#include "preload/format/history.h"
#include "preload/recording/trie.h"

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

static ref ref_of(const void *record)
{
    size_t segment = 0;
    while ((uintptr_t)record - (uintptr_t)LOAD(&recording.segments[segment]) >= SEGMENT_BYTES)
        segment++;
    return segment * SEGMENT_REFS +
           ((const char *)record - LOAD(&recording.segments[segment])) / REF_BYTES;
}

static struct recent_heap_row *recent_row_of(const struct heap_row *row, bool may_add)
{
    uint64_t key = key_mix(ROW_RECENT_HEAP, (uintptr_t)row);
    _Atomic ref *place = (may_add ? trie_add : trie_find)(&tracer.process->index, key);
    ref where = place ? *place : 0, added;
    struct recent_heap_row *recent =
        place && !where && may_add ? recording_allocate(sizeof *recent, &added) : NULL;
    if (!recent || !atomic_compare_exchange_strong(place, &where, added))
        return recording_find(where, sizeof *recent);
    recent->head = row->head;
    recent->head.kind = ROW_RECENT_HEAP;
    recent->head.stack = ref_of(row);
    recording_link(&tracer.process->rows, &recent->head.next, added);
    return recent;
}

static void advance_recent(const struct heap_row *row, uint32_t from, uint32_t to, float live_bytes)
{
    unsigned top = recording.header->top_recent_scale, even = period_scale(to);
    if (even < lowest_recent_scale(top))
        return;
    uint64_t from_age = period_age(from, top), to_age = period_age(to, top);
    unsigned finest = finest_scale(even, top);
    struct recent_heap_row *recent = NULL;
    for (unsigned scale = finest; scale <= even && scale < finest + RECENT_SCALES; scale++)
        for (unsigned back = 0; back < 2; back++) {
            uint64_t age = recent_age(to_age, scale, back);
            if (age <= from_age)
                break;
            if (!recent && !(recent = recent_row_of(row, live_bytes != 0)))
                return;
            recent->points[recent_place(age, scale)] = live_bytes;
        }
}

NOINLINE void heap_rows_catch_up(struct heap_row *row, union heap_stamp stamp)
{
    union heap_stamp old = row->stamp;
    struct heap_counts now = row->now;
    if (period_is_before(stamp.period, old.period))
        stamp.period = old.period;
    /* Of threads that share a row, one does this. An owner's stamp goes last, in case of a kill. */
    bool shared = row->head.sharing != ROW_OF_THREAD;
    if (shared && !__atomic_compare_exchange_n(&row->stamp.both, &old.both, stamp.both, false,
                                               __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST))
        return;
    if (old.epoch != stamp.epoch)
        row->at_peak = now;
    if (old.period != stamp.period) {
        float live_bytes = (float)(int64_t)(now.allocated_bytes - now.freed_bytes);
        history_advance(row->history, old.period, stamp.period, live_bytes);
        advance_recent(row, old.period, stamp.period, live_bytes);
    }
    SIGNAL_FENCE();
    if (!shared)
        row->stamp.both = stamp.both;
}

NOINLINE void heap_rows_advance_period(struct thread *thread, uint64_t now)
{
    struct recorded_process *process = tracer.process;
    unsigned top = recording.header->top_recent_scale;
    uint32_t period = history_period(counted_since(process->start, now), top);
    if (period_is_before(process->heap_stamp.period, period))
        process->heap_stamp.period = period;
    thread->period_ends = process->start + period_age(period, top) +
                          (1ull << finest_scale(period_scale(period), top));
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
