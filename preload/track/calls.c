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

static ref find_row(const struct call *call, struct call_key key, bool by_object)
{
    struct thread *thread = call->thread;
    struct row_wish wish = {.key = call_hash(thread, &call->event, &key),
                            .stack = call->event.stack,
                            .kind = ROW_CALL,
                            .tag = thread->scope.tag,
                            .flags = (by_object ? WISH_BY_OBJECT : 0) |
                                     (call_ticks(call) >= recording.slow_ticks ? WISH_WEIGHTY : 0),
                            .describe = describe,
                            .facts = &(struct call_facts){&call->event, key}};
    ref own = rows_own(thread, wish.key);
    return own ? own : rows_get(thread, &wish);
}

NOINLINE ref call_count_slowly(const struct call *call, struct call_key key, uint64_t bytes)
{
    ref where = find_row(call, key, key.object_kind != OBJECT_NONE);
    if (where == REF_OTHER)
        where = find_row(call,
                         (struct call_key){
                             .object = REF_OTHER, .object_kind = OBJECT_NAME, .action = key.action},
                         false);
    if (!where) {
        recording.header->lost_calls++;
        return 0;
    }
    struct call_row *row = recording_at(where);
    if (row->head.sharing == ROW_OF_THREAD) {
        call_add_to_row(call, row, bytes, false);
    } else {
        call_add_to_row(call, row, bytes, true);
        uint64_t bit = 1ull << (uint32_t)call->thread->tid % 64;
        if (!(row->threads & bit))
            __atomic_fetch_or(&row->threads, bit, __ATOMIC_RELAXED);
    }
    return where;
}
