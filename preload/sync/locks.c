#include "preload/sync/locks.h"

#include <string.h>

#include "preload/stacks/modules.h"
#include "preload/sync/shared_memory.h"

/* A wait earns stacks for about a tenth of its length, and a few for having happened at all. */
enum { NS_PER_CREDIT = 384, FIRST_CREDIT = 64, MAX_CREDIT = 1 << 20 };

enum { TABLE_BYTES = sizeof(struct watched_lock) << WATCHED_LOCK_BITS };

static NOINLINE struct watched_lock *shared_watch(ref where, uintptr_t key)
{
    struct watched_lock *table = recording_find(where, TABLE_BYTES);
    struct watched_lock *watch = table ? lock_watch_in(table, key) : NULL;
    return watch && LOAD(&watch->address) == key ? watch : NULL;
}

static ALWAYS_INLINE struct watched_lock *find_watch(uintptr_t key)
{
    if (LIKELY(!(key & SHARED_LOCK)))
        return lock_watch((void *)key);
    ref table = LOAD(&recording.header->shared_locks);
    return table ? shared_watch(table, key) : NULL;
}

/* For the holder, before it reads and then writes what the waiters have written. A hold that is a
 * little longer than their way into the kernel puts them to sleep, which costs far more. */
static ALWAYS_INLINE void fetch_notes(const struct watched_lock *watch)
{
    if (watch) {
        PREFETCH_TO_WRITE(&watch->waiters);
        PREFETCH_TO_WRITE(&watch->releases.longest);
    }
}

/* Before the lock is taken, so that the walk keeps nobody waiting. The return address of a shared
 * lock's holder would mean nothing to another process, so that always becomes a stack. */
static NOINLINE void take_stack(struct lock_attempt *attempt)
{
    struct watched_lock *watch = find_watch(attempt->key);
    int32_t credit = watch ? LOAD(&watch->credit) : 0;
    struct thread *thread = credit > 0 || attempt->key & SHARED_LOCK ? thread_enter() : NULL;
    if (!thread)
        return;
    if (credit > 0) {
        STORE(&watch->credit, credit - 1);
        attempt->stack = stacks_capture(thread, attempt->origin);
    } else {
        attempt->stack = stacks_of_address(thread, attempt->origin->pc) | HELD_BY_ONE_FRAME;
    }
    thread_leave(thread);
}

bool lock_begin(struct lock_attempt *attempt, const volatile void *lock, uintptr_t key,
                const struct unwind_origin *origin)
{
    if (!current->held && !(thread_ensure() && current->held))
        return false;
    lock_prepare(attempt, lock, key, origin);
    if (UNLIKELY(key & SHARED_LOCK || lock_watch(lock)))
        take_stack(attempt);
    return true;
}

/* Takes the lock's entry from another lock unless that one has waiters now. */
static struct watched_lock *start_watching(uintptr_t key)
{
    struct watched_lock *table = key & SHARED_LOCK
                                     ? recording_get(&recording.header->shared_locks, TABLE_BYTES)
                                     : private_get(&tracer.watched_locks, TABLE_BYTES);
    if (!table)
        return NULL;
    struct watched_lock *watch = lock_watch_in(table, key);
    uintptr_t found = LOAD(&watch->address);
    /* An unused entry is not cleared: that could undo the work of a waiter who came with us. */
    if (!found && atomic_compare_exchange_strong(&watch->address, &found, key)) {
        STORE(&watch->credit, FIRST_CREDIT);
        return watch;
    }
    if (found == key)
        return watch;
    if (watch->waiters > 0)
        return NULL;
    releases_forget(&watch->releases);
    watch->credit = FIRST_CREDIT;
    watch->place = 0;
    watch->has_writers_word = false;
    watch->address = key;
    return watch;
}

static struct call_type *type_of_wait(const struct lock_attempt *attempt, struct call_type *type)
{
    static struct call_type born_under = {"pthread_mutex_lock", CATEGORY_LOCK, ACTION_OTHER,
                                          TRAIT_BORN_UNDER, 0};
    if (attempt->key != current->birth_lock || strcmp(type->name, born_under.name) != 0)
        return type;
    current->birth_lock = 0;
    return &born_under;
}

void lock_contended(struct lock_attempt *attempt, struct call_type *type, int32_t owner)
{
    struct watched_lock *watch = tracer_paused() ? NULL : start_watching(attempt->key);
    if ((attempt->watch = watch) && watch->waiters++ == 0)
        releases_note_first_waiter(&watch->releases);
    struct call *call = &attempt->call;
    if (!call_enter(call, type_of_wait(attempt, type), EVENT_LOCK, attempt->origin))
        return;
    attempt->stack = call->event.stack;
    call->lock_address = attempt->key;
    call->event.place = modules_place((uintptr_t)attempt->lock);
    call->event.holder_tid = owner;
    uint64_t first_place = watch ? LOAD(&watch->place) : 0;
    if (watch && !first_place)
        atomic_compare_exchange_strong(&watch->place, &first_place, call->event.place);
    if (attempt->key & SHARED_LOCK) {
        call->action = ACTION_SHARED_LOCK;
        call->event.holder_tid = -owner;
        call->event.place = first_place ? first_place : call->event.place;
    }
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

struct release lock_find_holder(const struct lock_attempt *attempt)
{
    return attempt->watch ? releases_find(&attempt->watch->releases, attempt->call.event.start)
                          : (struct release){0};
}

/* Only a waiter that takes the lock to write to the same reader would gain nothing without it. */
static bool awaits_reader(const struct lock_attempt *attempt, const struct release *holder)
{
    const struct blocked_writes *own = &attempt->call.thread->path.blocked_writes;
    if (!holder->outlet)
        return false;
    return own->outlet == holder->outlet
               ? !own->taker || own->taker == attempt->origin->pc
               : !own->outlet && holder->stack == attempt->call.event.stack;
}

static void record_wait(struct lock_attempt *attempt, struct thread *thread)
{
    struct event *event = &attempt->call.event;
    struct watched_lock *watch = attempt->watch;
    struct release holder = lock_find_holder(attempt);
    bool is_shared = attempt->key & SHARED_LOCK;
    uint8_t action = awaits_reader(attempt, &holder) ? ACTION_AWAIT_READER : attempt->call.action;
    holder.stack = holder.stack || is_shared ? holder.stack & ~HELD_BY_ONE_FRAME
                                             : stacks_of_address(thread, holder.caller);
    call_count(&attempt->call,
               (struct call_key){.object = event->place,
                                 .object_kind = OBJECT_PLACE,
                                 .action = action,
                                 .holder_stack = holder.stack,
                                 .holder_context = holder.context},
               0);
    releases_mark_event(&holder, event);
    if (watch && !event->error)
        releases_lend_path(&watch->releases, thread, event);
    if (is_shared && holder.tid > 0)
        event->holder_tid = -holder.tid;
    call_show(&attempt->call);
    uint64_t credit =
        watch ? LOAD(&watch->credit) + ticks_to_ns(call_ticks(&attempt->call)) / NS_PER_CREDIT : 0;
    if (watch)
        STORE(&watch->credit, credit < MAX_CREDIT ? credit : MAX_CREDIT);
}

void lock_end(struct lock_attempt *attempt, bool acquired, int error)
{
    fetch_notes(attempt->watch);
    attempt->call.has_waker = !error;
    struct thread *thread = call_stop(&attempt->call, error);
    if (thread) {
        record_wait(attempt, thread);
        thread_leave(thread);
    } else if (image.is_detached && attempt->call.thread && attempt->call.thread == current) {
        /* The trace is yet to be written, and must not show it waiting for a lock that it has. */
        current->slot->pending_count = current->pending_count = attempt->call.level;
    }
    if (attempt->watch)
        attempt->watch->waiters--;
    if (acquired)
        hold((void *)attempt->key, attempt->origin->pc, attempt->stack);
}

void lock_hold_again(struct held_lock entry, ref stack, const struct unwind_origin *origin)
{
    if (entry.address)
        hold((void *)entry.address, origin->pc, stack);
}

static struct held_lock take_from_list(struct held_locks *held, const volatile void *lock)
{
    uint64_t count = held->count < MAX_HELD_LOCKS ? held->count : MAX_HELD_LOCKS;
    for (uint64_t i = count; i-- > 0;) {
        struct held_lock entry = held->locks[i];
        if (entry.address != (uintptr_t)lock &&
            !(entry.address & SHARED_LOCK && entry.address == shared_memory_key(lock)))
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
    struct release release = releases_begin(&watch->releases);
    release.caller = entry.caller;
    release.stack = entry.stack;
    release.context = entry.context;
    /* A long hold is worth a walk, if that is all that could name its holder. */
    bool is_named = entry.context || (entry.stack && !(entry.stack & HELD_BY_ONE_FRAME));
    struct thread *thread =
        !is_named && ticks_to_ns(release.ticks) > NS_PER_CREDIT ? thread_enter() : NULL;
    if (thread) {
        release.context = stacks_capture(thread, origin);
        thread_leave(thread);
    }
    releases_post(&watch->releases, &release);
}

struct held_lock lock_releasing(const volatile void *lock, const struct unwind_origin *origin)
{
    struct held_locks *held = current->held;
    if (!held)
        return (struct held_lock){0};
    struct held_lock entry = take_from_list(held, lock);
    struct watched_lock *watch = entry.address ? find_watch(entry.address) : NULL;
    if (watch && LOAD(&watch->waiters) > 0) {
        fetch_notes(watch); /* not sooner: an rwlock's readers would take them from each other */
        note_release(watch, entry, origin);
    }
    return entry;
}

void locks_end_thread(struct thread *thread)
{
    under_lock_name_takers(thread);
    thread->slot->ended_tid = thread->tid;
}
