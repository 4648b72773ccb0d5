#include "preload/calls/calls.h"

#include "preload/calls/live_counts.h"

/* A pending call whose frame is not above this one was left by a door that has no hook, such as an
 * exception or a cancellation. */
void call_unwind_pending(struct thread *thread, uintptr_t frame)
{
    uint32_t level = thread->pending_count;
    while (level && thread->pending_frames[level - 1] <= frame)
        level--;
    jumps_abandon_calls(thread, level);
}

NOINLINE void call_add_to_path(const struct call *call)
{
    struct thread *thread = call->thread;
    const struct event *event = &call->event;
    bool is_file_lock = call->category == CATEGORY_LOCK && event->kind == EVENT_FILE;
    bool has_waker = call->has_waker || (is_file_lock && !event->error);
    uint8_t kind = !call->off_ns ? ENTRY_CALL : has_waker ? ENTRY_UNEXPLAINED : ENTRY_ASLEEP;
    thread->path.stack = event->stack;
    trail_catch_up(thread, thread->pending_count, event->start);
    if (event->end >= thread->path.due)
        trail_add(thread, (struct activity){event->stack, event->call, .kind = kind}, event->end);
}

struct call_facts {
    const struct event *event;
    struct call_key key;
};

static void describe(struct row *head, const void *known)
{
    const struct call_facts *facts = known;
    struct call_row *row = (struct call_row *)head;
    row->first = facts->event->start;
    row->call = facts->event->call;
    row->object = facts->key.object;
    row->object_kind = facts->key.object_kind;
    row->action = facts->key.action;
    row->holder_stack = facts->key.holder_stack;
    row->holder_context = facts->key.holder_context;
}

static ref find_row(struct thread *thread, const struct event *event, struct call_key key,
                    enum row_kind kind, unsigned flags)
{
    struct row_wish wish = {.key = call_hash(thread, event, &key) ^ (kind != ROW_CALL),
                            .stack = event->stack,
                            .kind = kind,
                            .tag = thread->scope.tag,
                            .flags = flags,
                            .describe = describe,
                            .facts = &(struct call_facts){event, key}};
    ref own = rows_own(thread, wish.key);
    return own ? own : rows_get(thread, &wish);
}

/* A call that is slow, that moves much, or that adds to many open descriptors. */
static bool is_weighty(const struct call *call, struct call_key key, uint64_t bytes)
{
    enum { WEIGHTY_BYTES = 64 << 10, USUAL_DESCRIPTORS = 8 };
    bool opens = (key.action == ACTION_OPEN || key.action == ACTION_CREATE) && !call->event.error;
    return call_ticks(call) >= recording.slow_ticks || bytes >= WEIGHTY_BYTES ||
           (opens && LOAD(&tracer.process->open_files) >
                         tracer.process->start_open_files + USUAL_DESCRIPTORS);
}

/* The thread lost its core in this call only as far as the call took longer than its row's others.
 * A first call has lost it if it was long enough to. */
COLD void call_note_preemption(const struct call *call, struct call_row *row)
{
    uint64_t own_ns = ticks_to_ns(call_ticks(call)), off_ns = call->preempted_ns;
    uint64_t awake_ns = counted_since(row->off_ns + row->preempted_ns, ticks_to_ns(row->ticks));
    uint64_t excess_ns = row->count        ? counted_since(awake_ns / row->count, own_ns)
                         : off_ns < own_ns ? own_ns
                                           : 0;
    row->preempted_ns += off_ns < excess_ns ? off_ns : excess_ns;
}

static void add_to_any_row(const struct call *call, struct call_row *row, uint64_t bytes)
{
    if (row->head.sharing == ROW_OF_THREAD) {
        call_add_to_row(call, row, bytes, false);
        return;
    }
    call_add_to_row(call, row, bytes, true);
    uint64_t bit = 1ull << (uint32_t)call->thread->tid % 64;
    if (!(row->threads & bit))
        __atomic_fetch_or(&row->threads, bit, __ATOMIC_RELAXED);
}

NOINLINE ref call_count_slowly(const struct call *call, struct call_key key, uint64_t bytes)
{
    unsigned flags = is_weighty(call, key, bytes) ? WISH_WEIGHTY : 0;
    struct call_key other = {.object = REF_OTHER, .object_kind = OBJECT_NAME, .action = key.action};
    ref where = find_row(call->thread, &call->event, key, ROW_CALL,
                         flags | (key.object_kind != OBJECT_NONE ? WISH_BY_OBJECT : 0));
    if (where == REF_OTHER)
        where = find_row(call->thread, &call->event, other, ROW_CALL, flags);
    if (!where) {
        recording.header->lost_calls++;
        return 0;
    }
    struct call_row *row = recording_at(where);
    add_to_any_row(call, row, bytes);
    if (row->head.sharing != ROW_OF_TREE)
        return where;
    struct event without_stack = {.start = call->event.start, .call = call->event.call};
    ref rest = find_row(call->thread, &without_stack, (struct call_key){.action = key.action},
                        ROW_CALL_REST, WISH_IN_PROCESS);
    if (rest)
        add_to_any_row(call, recording_at(rest), bytes);
    return where;
}

ref call_holder(const struct call *call, ref counted)
{
    const struct call_row *row = counted ? recording_at(counted) : NULL;
    if (row && row->head.sharing == ROW_OF_TREE) {
        struct call_key key = {.action = row->action};
        if ((counted = find_row(call->thread, &call->event, key, ROW_CALL, WISH_WEIGHTY)))
            ((struct call_row *)recording_at(counted))->last = call->event.end;
    }
    live_counts_link(call->thread, counted);
    return counted;
}
