#include "preload/track/locks.h"

#include <string.h>

#include "preload/track/modules.h"

/* A wait earns stacks for about a tenth of its length, and a few for having happened at all. */
enum { TICKS_PER_CREDIT = 1024, FIRST_CREDIT = 64, MAX_CREDIT = 1 << 20 };

bool lock_begin(struct lock_attempt *attempt, const volatile void *lock,
                const struct unwind_origin *origin)
{
    if (!current->held && !(thread_ensure() && current->held))
        return false;
    attempt->call.thread = NULL;
    attempt->lock = lock;
    attempt->origin = origin;
    attempt->watch = NULL;
    attempt->stack = 0;
    /* Before the lock is taken, so that the walk keeps nobody waiting. */
    struct watched_lock *watch = lock_watch(lock);
    int32_t credit = watch ? LOAD(&watch->credit) : 0;
    struct thread *thread = credit > 0 ? thread_enter() : NULL;
    if (thread) {
        STORE(&watch->credit, credit - 1);
        attempt->stack = stacks_capture(thread, origin);
        thread_leave(thread);
    }
    return true;
}

/* Takes the lock's entry from another lock unless that one has waiters now. */
static struct watched_lock *start_watching(uintptr_t address)
{
    struct watched_lock *table =
        private_get(&tracer.watched_locks, sizeof *table << WATCHED_LOCK_BITS);
    struct watched_lock *watch = table ? lock_watch_in(table, address) : NULL;
    if (!watch || LOAD(&watch->address) == address)
        return watch;
    if (watch->waiters > 0)
        return NULL;
    watch->latest = watch->longest = (struct lock_release){0};
    watch->credit = FIRST_CREDIT;
    watch->address = address;
    return watch;
}

void lock_contended(struct lock_attempt *attempt, struct call_type *type, int32_t owner)
{
    uintptr_t address = (uintptr_t)attempt->lock;
    struct watched_lock *watch = tracer_paused() ? NULL : start_watching(address);
    if ((attempt->watch = watch) && watch->waiters++ == 0)
        STORE(&watch->waited_since, clock_ticks());
    struct call *call = &attempt->call;
    if (!call_enter(call, type, EVENT_LOCK, attempt->origin))
        return;
    attempt->stack = call->event.stack;
    call->lock_address = address;
    call->event.place = modules_place(address);
    call->event.holder_tid = owner;
    call_start(call);
}

static void hold(const volatile void *lock, uintptr_t caller, ref stack)
{
    struct held_locks *held = current->held;
    if (!held)
        return;
    /* The oldest goes: most likely another thread has unlocked it. */
    if (held->count >= MAX_HELD_LOCKS) {
        memmove(held->locks, held->locks + 1, sizeof held->locks - sizeof *held->locks);
        held->count = MAX_HELD_LOCKS - 1;
    }
    lock_push(held, lock, (void *)caller, stack);
}

/* Of the holds that ended during this wait, the longest gets the blame. */
static struct lock_release find_holder(const struct watched_lock *watch, const struct event *wait)
{
    if (watch && watch->longest.time >= wait->start)
        return watch->longest;
    if (watch && watch->latest.time >= LOAD(&watch->waited_since))
        return watch->latest;
    return (struct lock_release){.tid = wait->holder_tid};
}

static void record_wait(struct lock_attempt *attempt, struct thread *thread)
{
    struct event *event = &attempt->call.event;
    struct watched_lock *watch = attempt->watch;
    struct lock_release holder = find_holder(watch, event);
    bool whole = holder.stack && !(holder.stack & HELD_BY_ONE_FRAME);
    ref holder_stack = whole ? holder.stack : stacks_of_address(thread, holder.caller);
    call_count(&attempt->call,
               (struct call_key){.object = event->place,
                                 .object_kind = OBJECT_PLACE,
                                 .holder_stack = holder_stack,
                                 .holder_context = holder.context},
               0);
    uint64_t since_release = holder.time && holder.time < event->end ? event->end - holder.time : 0;
    event->ticks_since_release = since_release < UINT32_MAX ? since_release : UINT32_MAX;
    event->holder_tid = holder.tid;
    event->holder_stack = holder_stack;
    call_show(&attempt->call);
    uint64_t credit =
        watch ? LOAD(&watch->credit) + call_ticks(&attempt->call) / TICKS_PER_CREDIT : 0;
    if (watch)
        STORE(&watch->credit, credit < MAX_CREDIT ? credit : MAX_CREDIT);
}

void lock_end(struct lock_attempt *attempt, bool acquired, int error)
{
    struct thread *thread = call_stop(&attempt->call, error);
    if (thread) {
        record_wait(attempt, thread);
        thread_leave(thread);
    }
    if (attempt->watch)
        attempt->watch->waiters--;
    if (acquired)
        hold(attempt->lock, attempt->origin->pc, attempt->stack);
}

void lock_hold_again(struct held_lock entry, ref stack, const struct unwind_origin *origin)
{
    if (entry.address)
        hold((void *)entry.address, origin->pc, stack);
}

static struct held_lock take_from_list(struct held_locks *held, uintptr_t address)
{
    uint64_t count = held->count < MAX_HELD_LOCKS ? held->count : MAX_HELD_LOCKS;
    for (uint64_t i = count; i-- > 0;) {
        struct held_lock entry = held->locks[i];
        if (entry.address != address)
            continue;
        for (; i + 1 < count; i++)
            held->locks[i] = held->locks[i + 1];
        SIGNAL_FENCE();
        held->count = count - 1;
        return entry;
    }
    return (struct held_lock){0};
}

static void note_release(struct watched_lock *watch, struct held_lock entry,
                         const struct unwind_origin *origin)
{
    uint64_t now = clock_ticks(), since = LOAD(&watch->waited_since);
    since = since > watch->latest.time ? since : watch->latest.time;
    struct lock_release release = {
        now, now > since ? now - since : 0, entry.caller, entry.stack, entry.context, current->tid};
    /* A long hold is worth a walk, if that is all that could name its holder. */
    struct thread *thread =
        !entry.stack && !entry.context && release.ticks > TICKS_PER_CREDIT ? thread_enter() : NULL;
    if (thread) {
        release.context = stacks_capture(thread, origin);
        thread_leave(thread);
    }
    watch->latest = release;
    if (release.ticks >= watch->longest.ticks || watch->longest.time < LOAD(&watch->waited_since) ||
        now - watch->longest.time > 2 * watch->longest.ticks)
        watch->longest = release;
}

struct held_lock lock_releasing(const volatile void *lock, const struct unwind_origin *origin)
{
    struct held_locks *held = current->held;
    struct held_lock entry = held ? take_from_list(held, (uintptr_t)lock) : (struct held_lock){0};
    struct watched_lock *watch = entry.address ? lock_watch(lock) : NULL;
    if (watch && LOAD(&watch->waiters) > 0)
        note_release(watch, entry, origin);
    return entry;
}
