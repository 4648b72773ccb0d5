#include "preload/track/heap.h"

#include "preload/base/latch.h"
#include "preload/format/shared.h"
#include "preload/recording/clock.h"
#include "preload/track/modules.h"

enum {
    /* With threads, each tells the process its live bytes only in steps of this size. */
    REPORT_STEP_BYTES = 4096,
    /* Even without sampling, a thread leaves its fast path this often, to notice a stop. */
    LOOK_UP_BYTES = 32 << 10,
    UNTRACKED = -1,
};

/* ---- Sampling. The stream of small bytes is cut into intervals, and one random point is drawn in
 * each. A block stands for one interval for each point that falls on it, which has no bias and
 * less variance than independent draws. ---- */

static void draw_next_point(struct thread *thread)
{
    uint64_t interval = image.sample_interval_bytes;
    thread->random = key_mix(thread->random, thread->stratum_end);
    thread->sample_at = thread->stratum_end + ((thread->random >> 32) * interval >> 32) + 1;
    thread->stratum_end += interval;
}

static uint64_t always_tracked_bytes(void)
{
    uint64_t interval = image.sample_interval_bytes;
    return interval && interval < image.min_heap_bytes ? interval : image.min_heap_bytes;
}

static bool take_from_exact_budget(void)
{
    _Atomic int32_t *budget = &recording.header->exact_budget;
    return LOAD(budget) > 0 && atomic_fetch_sub(budget, 1) > 0;
}

static int count_sampling_points(struct thread *thread, size_t bytes)
{
    struct slot *slot = thread->slot;
    if (!thread->sample_at) {
        tracer_set_flag(HEAP_SAMPLED);
        draw_next_point(thread);
    }
    thread->small_limit = always_tracked_bytes();
    slot->small_allocations++;
    slot->small_bytes += bytes;
    if (!image.sample_interval_bytes) {
        thread->sample_at = slot->small_bytes + LOOK_UP_BYTES;
        return UNTRACKED;
    }
    int points = 0;
    for (; slot->small_bytes >= thread->sample_at && points < MAX_BLOCK_SAMPLES; points++)
        draw_next_point(thread);
    return points ? points : UNTRACKED;
}

/* Counts an allocation. Returns its block's `samples`, or UNTRACKED. */
static ALWAYS_INLINE int count_allocation(struct thread *thread, size_t bytes)
{
    if (bytes < always_tracked_bytes() && !take_from_exact_budget())
        return count_sampling_points(thread, bytes);
    thread->slot->allocations++;
    thread->slot->allocated_bytes += bytes;
    return BLOCK_EXACT;
}

struct weight {
    uint64_t bytes, count;
};

static ALWAYS_INLINE struct weight weight_of(struct block block)
{
    if (block.samples == BLOCK_EXACT)
        return (struct weight){block.bytes, COUNT_UNIT};
    uint64_t bytes = block.samples * image.sample_interval_bytes,
             size = block.bytes ? block.bytes : 1;
    return (struct weight){bytes, (bytes * COUNT_UNIT + size / 2) / size};
}

/* ---- Rows ---- */

static ref find_level(union scope scope)
{
    ref head = tracer.process->tag_levels, added = 0;
    for (;;) {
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

static NOINLINE ref find_row(struct thread *thread, ref stack, uint8_t tag)
{
    uint64_t key = row_key(ROW_HEAP, tag, stack, 0);
    struct cache_entry *entry = cache_find(&thread->rows, key);
    if (entry)
        return entry->first;
    ref where, level = tag ? find_level((union scope){{thread->scope.generation, tag, 0}}) : 0;
    size_t bytes = level ? sizeof(struct tagged_heap_row) : sizeof(struct heap_row);
    struct heap_row *row = stack == REF_OTHER ? NULL : recording_allocate(bytes, &where);
    if (row) {
        if (level)
            ((struct tagged_heap_row *)row)->level = level;
        row->tag = level ? tag : 0;
        row->generation = thread->scope.generation;
        row->stack = stack;
        row->slot = thread->slot_ref;
        row->stamp.both = tracer.process->heap_stamp.both;
        row->next = LOAD(&thread->slot->heap_rows);
        PUBLISH(&thread->slot->heap_rows, where);
    } else {
        where = thread->slot_ref + offsetof(struct slot, other_heap) / REF_BYTES;
        recording.header->lost_stacks += stack != REF_OTHER;
    }
    cache_add(&thread->rows, (struct cache_entry){.key = key, .first = where});
    return where;
}

static NOINLINE void follow_tag_peak(struct tagged_heap_row *tagged, int64_t change, uint64_t now)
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

static NOINLINE void catch_up(struct heap_row *row, union heap_stamp stamp)
{
    if (row->stamp.epoch != stamp.epoch)
        row->at_peak = row->now;
    if (row->stamp.period < stamp.period)
        history_advance(row->history, row->stamp.period, stamp.period,
                        (float)(int64_t)(row->now.allocated_bytes - row->now.freed_bytes));
    else
        stamp.period = row->stamp.period;
    SIGNAL_FENCE();
    row->stamp.both = stamp.both;
}

static NOINLINE void advance_period(struct thread *thread, uint64_t now)
{
    struct recorded_process *process = tracer.process;
    uint32_t period = history_period(now > process->start ? now - process->start : 0);
    if (period > process->heap_stamp.period)
        process->heap_stamp.period = period;
    thread->period_ends =
        process->start + ((period % ROW_HISTORY_POINTS + 1ull) << period / ROW_HISTORY_POINTS);
}

/* Before a row changes, it saves what it held at the latest peak, and its history until now. */
static ALWAYS_INLINE void touch(struct thread *thread, struct heap_row *row, int64_t change,
                                uint64_t now)
{
    if (UNLIKELY(row->tag))
        follow_tag_peak((struct tagged_heap_row *)row, change, now);
    if (UNLIKELY(now >= thread->period_ends))
        advance_period(thread, now);
    union heap_stamp stamp = tracer.process->heap_stamp;
    if (row->stamp.both != stamp.both)
        catch_up(row, stamp);
}

/* Returns the process's live bytes. */
static ALWAYS_INLINE int64_t change_live_bytes(struct thread *thread, int64_t change, uint64_t now)
{
    struct recorded_process *process = tracer.process;
    int64_t live;
    if (single_threaded()) {
        live = LOAD(&process->heap_bytes) + change;
        STORE(&process->heap_bytes, live);
    } else {
        change += thread->unreported_heap_bytes;
        if (change < REPORT_STEP_BYTES && change > -REPORT_STEP_BYTES) {
            thread->unreported_heap_bytes = change;
            return thread->reported_heap_bytes + change;
        }
        thread->unreported_heap_bytes = 0;
        live = atomic_fetch_add(&process->heap_bytes, change) + change;
    }
    thread->reported_heap_bytes = live;
    if (live > process->heap_peak_bytes) {
        process->heap_peak_bytes = live;
        process->heap_peak_time = now;
        process->heap_stamp.epoch++;
    }
    return live;
}

/* ---- Blocks ---- */

static ALWAYS_INLINE void add_event(struct thread *thread, struct call_type *type,
                                    uintptr_t address, uint64_t bytes, ref stack, uint64_t now,
                                    int64_t live)
{
    uint16_t call = call_type_number(type);
    struct event *event = ring_reserve(&thread->ring, 1);
    if (UNLIKELY(!event))
        return;
    *event = (struct event){.start = now,
                            .end = live,
                            .object = address,
                            .value = bytes,
                            .stack = stack,
                            .tid = thread->tid,
                            .call = call,
                            .kind = EVENT_HEAP};
    ring_commit(&thread->ring, 1);
}

static ALWAYS_INLINE int64_t release(struct thread *thread, uintptr_t address, struct block block,
                                     uint64_t now)
{
    struct heap_row *row = recording_at(block.row);
    if (UNLIKELY(row->generation != thread->scope.generation))
        return thread->reported_heap_bytes; /* it has been discarded */
    if (UNLIKELY(row->slot != thread->slot_ref))
        row = recording_at(find_row(thread, row->stack, row->tag));
    struct weight weight = weight_of(block);
    touch(thread, row, -(int64_t)weight.bytes, now);
    row->now.freed_bytes += weight.bytes;
    row->now.frees += weight.count;
    if (address == thread->latest_block && heap_serial(thread) == thread->latest_block_serial)
        row->temporary += weight.count;
    return change_live_bytes(thread, -(int64_t)weight.bytes, now);
}

static unsigned size_class(size_t bytes)
{
    unsigned bits = bytes > 1 ? 64 - __builtin_clzll(bytes - 1) : 0;
    return bits < ROW_SIZE_CLASSES ? bits : ROW_SIZE_CLASSES - 1;
}

static ALWAYS_INLINE ref row_of_site(struct thread *thread, struct cache_entry *site)
{
    if (UNLIKELY(!site->second ||
                 (thread->has_seen_tag &&
                  ((struct heap_row *)recording_at(site->second))->tag != thread->scope.tag)))
        site->second = find_row(thread, site->first, thread->scope.tag);
    return site->second;
}

/* Each of the block's entry, the stack's entry and the row is likely a cache miss, so each is
 * fetched a step before it is needed. */
static ALWAYS_INLINE void track(struct thread *thread, struct call_type *type, uintptr_t address,
                                struct block block, const struct unwind_origin *origin)
{
    blocks_prefetch(address);
    uint64_t hash = stacks_walk(thread, origin), now = clock_ticks();
    struct weight weight = weight_of(block);
    thread->slot->size_classes[size_class(block.bytes)] += weight.count;
    struct cache_entry *site = stacks_entry(thread, hash);
    struct heap_row *row = recording_at(block.row = row_of_site(thread, site));
    __builtin_prefetch(row, 1);
    struct block missed;
    if (UNLIKELY(!blocks_add(address, block, &missed))) {
        tracer_set_flag(UNSEEN_BLOCKS);
        return;
    }
    if (UNLIKELY(missed.row))
        release(thread, 0, missed, now);
    thread->latest_block = address;
    thread->latest_block_serial = heap_serial(thread);
    touch(thread, row, (int64_t)weight.bytes, now);
    row->now.allocated_bytes += weight.bytes;
    row->now.allocations += weight.count;
    row->sampled |= block.samples;
    int64_t live = change_live_bytes(thread, (int64_t)weight.bytes, now);
    if (block.bytes >= image.min_heap_bytes)
        add_event(thread, type, address, block.bytes, site->first, now, live);
}

void heap_allocated(struct call_type *type, void *address, size_t bytes,
                    const struct unwind_origin *origin)
{
    struct thread *thread = address ? thread_enter() : NULL;
    if (!thread)
        return;
    if (LIKELY(thread_records(thread, CATEGORY_HEAP))) {
        int samples = count_allocation(thread, bytes);
        if (samples != UNTRACKED)
            track(thread, type, (uintptr_t)address, (struct block){bytes, 0, samples}, origin);
    } else {
        thread->small_limit = 0;
    }
    thread_leave(thread);
}

static ALWAYS_INLINE void note_free(struct thread *thread, uintptr_t address, struct block block,
                                    const struct unwind_origin *origin)
{
    __builtin_prefetch(recording_at(block.row), 1);
    bool shown =
        thread_records(thread, CATEGORY_HEAP) && origin && block.bytes >= image.min_heap_bytes;
    uint64_t hash = shown ? stacks_walk(thread, origin) : 0, now = clock_ticks();
    int64_t live = release(thread, address, block, now);
    if (shown)
        add_event(thread, CALL_TYPE("free", HEAP, OTHER), address, block.bytes,
                  stacks_entry(thread, hash)->first, now, live);
}

void heap_freeing(void *address, const struct unwind_origin *origin)
{
    struct thread *thread = address ? thread_enter() : NULL;
    if (!thread)
        return;
    struct block block;
    if (blocks_remove((uintptr_t)address, &block))
        note_free(thread, (uintptr_t)address, block, origin);
    /* The loader frees a module's description while it still keeps other modules from loading. */
    if (UNLIKELY(origin->pc - image.loader_start < image.loader_bytes) &&
        modules_is_link_map(address))
        modules_forget();
    thread_leave(thread);
}

struct block heap_before_resize(void *address)
{
    struct block block = {0};
    struct thread *thread = address && blocks_may_have(address) ? thread_enter() : NULL;
    if (thread) {
        blocks_remove((uintptr_t)address, &block);
        thread_leave(thread);
    }
    return block;
}

void heap_resized(struct call_type *type, void *old_address, struct block old, void *address,
                  size_t bytes, const struct unwind_origin *origin)
{
    struct thread *thread = old.row ? thread_enter() : NULL;
    if (thread) {
        struct block ignored;
        if (!address && bytes)
            blocks_add((uintptr_t)old_address, old, &ignored);
        else
            note_free(thread, (uintptr_t)old_address, old, address ? NULL : origin);
        thread_leave(thread);
    }
    heap_allocated(type, address, bytes, origin);
}
