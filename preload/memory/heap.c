#include "preload/memory/heap.h"

#include <string.h>

#include "preload/base/latch.h"
#include "preload/format/shared.h"
#include "preload/memory/fresh_blocks.h"
#include "preload/memory/heap_rows.h"
#include "preload/recording/clock.h"
#include "preload/stacks/modules.h"

enum {
    /* With threads, each tells the process its live bytes only in steps of this size. */
    REPORT_STEP_BYTES = 4096,
    /* Even without sampling, a thread leaves its fast path this often, to notice a stop. */
    LOOK_UP_BYTES = 32 << 10,
    /* A block is worth a row of its own if the process would else have this much in the tree's. */
    WEIGHTY_BYTES = 64 << 10,
    FAST_RUN_NS = 25000, /* between two readings of the clock */
    MAX_CLOCK_USES = 63,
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
    thread->small_limit = image.min_exact_bytes;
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
    if (bytes < image.min_exact_bytes && !take_from_exact_budget())
        return count_sampling_points(thread, bytes);
    thread->slot->allocations++;
    thread->slot->allocated_bytes += bytes;
    return BLOCK_EXACT;
}

static ALWAYS_INLINE struct weight weight_of(struct block block)
{
    return block_weight(block, image.sample_interval_bytes);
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

void heap_end_thread(struct thread *thread)
{
    tracer.process->heap_bytes += thread->unreported_heap_bytes;
    thread->unreported_heap_bytes = 0;
}

/* ---- Time. A block that is not on the timeline needs it only for the peak and the history, so in
 * exact mode one reading of the clock serves a fast run of them, until any call takes time. ---- */

static NOINLINE uint64_t read_clock(struct thread *thread)
{
    uint64_t now = clock_ticks();
    bool is_fast = ticks_to_ns(now - thread->heap_clock.ticks) < FAST_RUN_NS;
    uint32_t uses = thread->heap_clock.uses;
    uses = !is_fast ? 0 : uses < MAX_CLOCK_USES / 2 ? 2 * uses + 1 : MAX_CLOCK_USES;
    thread->heap_clock = (struct heap_clock){now, uses, uses};
    heap_rows_follow_time(thread, now);
    return now;
}

static ALWAYS_INLINE uint64_t time_of_block(struct thread *thread, bool shown)
{
    if (shown || image.min_exact_bytes)
        return thread->heap_clock.ticks = clock_ticks();
    return LIKELY(thread->heap_clock.uses_left--) ? thread->heap_clock.ticks : read_clock(thread);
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
                            .live_bytes = live,
                            .address = address,
                            .bytes = bytes,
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
    if (UNLIKELY(row->head.generation != thread->scope.generation))
        return thread->reported_heap_bytes; /* it has been discarded */
    struct heap_change change = {.weight = weight_of(block),
                                 .frees = true,
                                 .temporary = address == thread->latest_block &&
                                              (!image.min_exact_bytes ||
                                               heap_serial(thread) == thread->latest_block_serial)};
    heap_row_change(thread, row, change, now);
    return change_live_bytes(thread, heap_change_bytes(change), now);
}

static unsigned size_class(size_t bytes)
{
    unsigned bits = 63 - __builtin_clzll(2 * (bytes - (bytes > 0)) + 1);
    return bits < SIZE_CLASSES ? bits : SIZE_CLASSES - 1;
}

/* A shared row is looked up each time, which is the thread's chance to win one of its own. */
static NOINLINE ref find_row_of_site(struct thread *thread, struct cache_entry *site,
                                     struct call_type *type, size_t bytes)
{
    bool weighty = LOAD(&tracer.tree_heap_bytes) + (int64_t)bytes >= WEIGHTY_BYTES;
    ref where = heap_rows_find(thread, site->first, thread->scope.tag, weighty ? WISH_WEIGHTY : 0);
    struct heap_row *row = recording_at(where);
    if (!row->call && row->head.stack > REF_OTHER)
        row->call = call_type_number(type);
    site->second = row->head.sharing == ROW_OF_THREAD ? where : 0;
    return where;
}

static ALWAYS_INLINE bool site_has_row(const struct thread *thread, const struct cache_entry *site)
{
    return site->second && (!thread->has_seen_tag ||
                            ((struct row *)recording_at(site->second))->tag == thread->scope.tag);
}

/* Each of the block's entry, the stack's entry and the row is likely a cache miss, so each is
 * fetched a step before it is needed. */
static ALWAYS_INLINE void track(struct thread *thread, struct call_type *type, uintptr_t address,
                                struct block block, const struct unwind_origin *origin)
{
    blocks_prefetch(address);
    bool shown = block.bytes >= image.min_heap_bytes;
    uint64_t hash = stacks_walk(thread, origin, SCRIPT_CALLED), now = time_of_block(thread, shown);
    struct weight weight = weight_of(block);
    thread->slot->size_classes[size_class(block.bytes)] += weight.count;
    struct cache_entry *site = stacks_entry(thread, hash);
    block.row = LIKELY(site_has_row(thread, site))
                    ? site->second
                    : find_row_of_site(thread, site, type, weight.bytes);
    struct heap_row *row = recording_at(block.row);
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
    heap_row_change(thread, row, (struct heap_change){weight, .sampled = block.samples}, now);
    int64_t live = change_live_bytes(thread, (int64_t)weight.bytes, now);
    if (!shown)
        return;
    add_event(thread, type, address, block.bytes, site->first, now, live);
    if (UNLIKELY(block.bytes >= MIN_FRESH_BYTES))
        fresh_blocks_add(row, address, block.bytes);
}

/* A row's owner, scope, kind and sharing, to compare at once. */
static ALWAYS_INLINE uint64_t kind_of_row(const struct row *row)
{
    _Static_assert(offsetof(struct row, owner) + sizeof(uint64_t) == sizeof *row, "one word");
    uint64_t word;
    memcpy(&word, (const char *)row + offsetof(struct row, owner), sizeof word);
    return word;
}

static void open_plain_path(struct thread *thread)
{
    if (thread->has_seen_tag)
        return;
    struct row own = {.owner = thread->slot_ref, .generation = thread->scope.generation};
    thread->plain_row_kind = kind_of_row(&own);
    thread->plain_limit =
        image.min_heap_bytes < SHADOW_MAX_BYTES ? image.min_heap_bytes : SHADOW_MAX_BYTES;
}

NOINLINE void heap_add(struct call_type *type, void *address, size_t bytes,
                       const struct unwind_origin *origin)
{
    struct thread *thread = address ? thread_enter() : NULL;
    if (!thread)
        return;
    if (LIKELY(thread_records(thread, CATEGORY_HEAP))) {
        int samples = count_allocation(thread, bytes);
        if (samples != UNTRACKED)
            track(thread, type, (uintptr_t)address, (struct block){bytes, 0, samples}, origin);
        if (!image.min_exact_bytes && image.min_heap_bytes)
            open_plain_path(thread);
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
    uint64_t hash = shown ? stacks_walk(thread, origin, SCRIPT_RELEASING) : 0;
    uint64_t now = time_of_block(thread, shown);
    int64_t live = release(thread, address, block, now);
    if (shown)
        add_event(thread, CALL_TYPE("free", HEAP, OTHER), address, block.bytes,
                  stacks_entry(thread, hash)->first, now, live);
}

static ALWAYS_INLINE bool is_from_loader(const struct unwind_origin *origin)
{
    return UNLIKELY(origin->pc - image.loader_start < image.loader_bytes);
}

NOINLINE void heap_remove(void *address, const struct unwind_origin *origin)
{
    if (!address)
        return;
    struct thread *thread = thread_enter();
    if (!thread) {
        blocks_note_unseen_free();
        return;
    }
    struct block block;
    if (blocks_remove((uintptr_t)address, &block))
        note_free(thread, (uintptr_t)address, block, origin);
    /* The loader frees a module's description while it still keeps other modules from loading. */
    if (is_from_loader(origin) && modules_is_link_map(address))
        modules_forget();
    thread_leave(thread);
}

/* ---- The plain path: in exact mode, a small block that is not on the timeline, of a row that the
 * thread already has. It changes nothing unless it can do all. ---- */

static ALWAYS_INLINE struct thread *enter_plainly(void)
{
    struct thread *thread = current;
    if (UNLIKELY(thread->state != THREAD_IDLE || LOAD(&tracer.detour) ||
                 LOAD(&recording.header->scope) != thread->scope.all))
        return NULL;
    thread->state = THREAD_BUSY;
    SIGNAL_FENCE();
    return thread_checked(thread);
}

static ALWAYS_INLINE void change_plainly(struct thread *thread, struct heap_row *row,
                                         struct heap_change change)
{
    if (UNLIKELY(!thread->heap_clock.uses_left--))
        read_clock(thread);
    heap_row_follow_stamp(row);
    heap_row_add(row, change, false);
    change_live_bytes(thread, heap_change_bytes(change), thread->heap_clock.ticks);
}

static ALWAYS_INLINE bool add_plainly(struct thread *thread, uintptr_t address, size_t bytes,
                                      const struct unwind_origin *origin)
{
    shadow_word *word = shadow_find(address);
    if (UNLIKELY(bytes >= thread->plain_limit || !word))
        return false;
    __builtin_prefetch((const void *)word, 1);
    struct cache_entry *site =
        cache_find(&thread->stacks, stacks_walk(thread, origin, SCRIPT_CALLED));
    if (UNLIKELY(!site || !site->second) ||
        UNLIKELY(!shadow_claim(word, shadow_pack(address, bytes, site->second))))
        return false;
    struct slot *slot = thread->slot;
    slot->allocations++;
    slot->allocated_bytes += bytes;
    slot->size_classes[size_class(bytes)] += COUNT_UNIT;
    thread->latest_block = address;
    change_plainly(thread, recording_at(site->second),
                   (struct heap_change){.weight = {bytes, COUNT_UNIT}});
    return true;
}

static ALWAYS_INLINE bool remove_plainly(struct thread *thread, uintptr_t address)
{
    shadow_word *word = shadow_find(address);
    uint64_t value = word ? LOAD(word) : 0;
    struct block block = block_of_shadow_word(value);
    if (UNLIKELY(!shadow_holds(value, address) || (value & SHADOW_FLAG) ||
                 block.bytes >= thread->plain_limit))
        return false;
    struct heap_row *row = recording_at(block.row);
    if (UNLIKELY(kind_of_row(&row->head) != thread->plain_row_kind))
        return false;
    STORE(word, 0);
    change_plainly(thread, row,
                   (struct heap_change){{block.bytes, COUNT_UNIT},
                                        .frees = true,
                                        .temporary = address == thread->latest_block});
    return true;
}

void heap_add_plainly(struct call_type *type, void *address, size_t bytes,
                      const struct unwind_origin *origin)
{
    struct thread *thread = address ? enter_plainly() : NULL;
    bool is_done = thread && add_plainly(thread, (uintptr_t)address, bytes, origin);
    if (thread)
        thread_leave(thread);
    if (!is_done)
        heap_add(type, address, bytes, origin);
}

void heap_remove_plainly(void *address, const struct unwind_origin *origin)
{
    struct thread *thread = is_from_loader(origin) ? NULL : enter_plainly();
    bool is_done = thread && remove_plainly(thread, (uintptr_t)address);
    if (thread)
        thread_leave(thread);
    if (!is_done)
        heap_remove(address, origin);
}

/* ---- realloc ---- */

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
        if (UNLIKELY(old.bytes >= MIN_FRESH_BYTES) && address)
            fresh_blocks_resize(recording_at(old.row), old.bytes, (uintptr_t)address, bytes);
        thread_leave(thread);
    }
    heap_allocated(type, address, bytes, origin);
}
