#include "preload/calls/under_lock.h"

#include "preload/stacks/stacks.h"

/* Only this process can turn an address into a place. */
static void name_taker(struct thread *thread, struct held_lock *lock)
{
    if (!lock->stack && lock->caller)
        lock->stack = stacks_of_address(thread, lock->caller) | HELD_BY_ONE_FRAME;
}

/* These facts tell a lock that was forgotten from one that a wrapper has taken for its caller. */
static void note_habit(struct thread *thread, ref stack)
{
    enum { KNOWN = sizeof thread->calls_under_lock / sizeof *thread->calls_under_lock };
    struct slot *slot = thread->slot;
    if (!slot->held.locks[0].context) {
        thread->holds++;
        slot->before_hold = slot->pending[0].event.start;
    }
    struct call_under_lock *known = &thread->calls_under_lock[key_mix(0, stack) % KNOWN];
    if (known->stack != stack)
        *known = (struct call_under_lock){stack, thread->holds};
    slot->hold_is_habit = known->first_hold != thread->holds;
}

void under_lock_note_call(struct thread *thread, ref stack)
{
    struct held_locks *held = &thread->slot->held;
    if (held->locks[0].context != stack)
        note_habit(thread, stack);
    for (uint64_t i = 0; i < held->count && i < MAX_HELD_LOCKS; i++) {
        held->locks[i].context = stack;
        name_taker(thread, &held->locks[i]);
    }
}

void under_lock_name_takers(struct thread *thread)
{
    struct held_locks *held = &thread->slot->held;
    for (uint64_t i = 0; i < held->count && i < MAX_HELD_LOCKS; i++)
        name_taker(thread, &held->locks[i]);
}
