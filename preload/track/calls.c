#include "preload/track/calls.h"

/* A pending call whose frame is not above this one was left by a door that has no hook, such as an
 * exception or a cancellation. */
void call_unwind_pending(struct thread *thread, uintptr_t frame)
{
    uint32_t level = thread->pending_count;
    while (level && thread->pending_frames[level - 1] <= frame)
        level--;
    jumps_abandon_calls(thread, level);
}

void call_note_context(struct thread *thread, ref stack)
{
    struct held_locks *held = &thread->slot->held;
    for (uint64_t i = 0; i < held->count && i < MAX_HELD_LOCKS; i++) {
        struct held_lock *lock = &held->locks[i];
        lock->context = stack;
        if (!lock->stack && lock->caller) /* only this process can turn an address into a place */
            lock->stack = stacks_of_address(thread, lock->caller) | HELD_BY_ONE_FRAME;
    }
}

static ref new_row(struct thread *thread, const struct event *event, struct call_key key)
{
    ref where;
    struct call_row *row = recording_allocate(sizeof *row, &where);
    if (!row) {
        recording.header->lost_calls++;
        return 0;
    }
    row->scope = thread->scope;
    row->first = event->start;
    row->stack = event->stack;
    row->call = event->call;
    row->object = key.object;
    row->object_kind = key.object_kind;
    row->action = key.action;
    row->holder_stack = key.holder_stack;
    row->holder_context = key.holder_context;
    row->next = LOAD(&thread->slot->call_rows);
    PUBLISH(&thread->slot->call_rows, where);
    cache_add(&thread->rows,
              (struct cache_entry){.key = call_hash(thread, event, &key), .first = where});
    return where;
}

NOINLINE ref call_add_row(struct thread *thread, const struct event *event, struct call_key key)
{
    _Atomic uint32_t *count = &recording.header->object_row_count;
    if (key.object_kind == OBJECT_NONE || (LOAD(count) < MAX_OBJECT_ROWS && ++*count))
        return new_row(thread, event, key);
    key = (struct call_key){.object = REF_OTHER, .object_kind = OBJECT_NAME, .action = key.action};
    struct cache_entry *entry = cache_find(&thread->rows, call_hash(thread, event, &key));
    return entry ? entry->first : new_row(thread, event, key);
}

void call_row_hold(ref where, int64_t change)
{
    if (!where)
        return;
    struct call_row *row = recording_at(where);
    int64_t live = atomic_fetch_add(&row->live, change) + change;
    if (live > row->live_peak)
        row->live_peak = live;
}
