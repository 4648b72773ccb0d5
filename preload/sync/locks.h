/* Which locks each thread holds, and who made whom wait.
 *
 * A lock is *watched* from its first contention on. Its holders then take their stack when they
 * acquire it, for as long as waiting has earned the lock credit, and leave a note when they
 * release it, for the waiter to read.
 *
 * A lock goes by a *key*: its address, or what shared_memory_key gives. Those that processes share
 * are watched in the recording, and never match on the fast paths, which go by addresses. */
#pragma once

#include "preload/calls/calls.h"
#include "preload/sync/releases.h"

#define LOCK_TYPE(label) CALL_TYPE(label, LOCK, OTHER)

enum { WATCHED_LOCK_BITS = 9 };

struct watched_lock {
    _Alignas(LINE_BYTES) _Atomic uintptr_t address; /* its key */
    _Atomic uint64_t place; /* where its first waiter had it, which names it in every process */
    bool has_writers_word;  /* a futex lock, whose writers wait on the next word */
    _Alignas(LINE_BYTES) _Atomic int32_t waiters;
    _Atomic int32_t credit;
    _Atomic uint64_t found_held; /* of a futex lock: when a wait first began after a release */
    struct release_board releases;
};

static ALWAYS_INLINE struct watched_lock *lock_watch_in(struct watched_lock *table,
                                                        uintptr_t address)
{
    return &table[address * 0x9e3779b97f4a7c15u >> (64 - WATCHED_LOCK_BITS)];
}

static ALWAYS_INLINE struct watched_lock *lock_watch(const volatile void *lock)
{
    struct watched_lock *table = LOAD(&tracer.watched_locks);
    if (LIKELY(!table))
        return NULL;
    struct watched_lock *watch = lock_watch_in(table, (uintptr_t)lock);
    return LOAD(&watch->address) == (uintptr_t)lock ? watch : NULL;
}

/* The fast path of acquiring. Returns the list to push the lock on, or NULL. */
static ALWAYS_INLINE struct held_locks *lock_quiet_list(const volatile void *lock)
{
    struct held_locks *held = current->held;
    return LIKELY(held && held->count < MAX_HELD_LOCKS && !lock_watch(lock)) ? held : NULL;
}

static ALWAYS_INLINE void lock_push(struct held_locks *held, const volatile void *lock,
                                    void *caller, ref stack)
{
    uint64_t count = held->count % MAX_HELD_LOCKS;
    held->count = count + 1; /* first, so that a signal handler's locks go above it */
    SIGNAL_FENCE();
    held->locks[count] = (struct held_lock){(uintptr_t)lock, (uintptr_t)caller, stack, 0};
}

/* A default mutex's own word tells, and saves a look at memory that the waiters write to. */
static ALWAYS_INLINE bool mutex_has_no_waiters(const pthread_mutex_t *mutex)
{
    return __atomic_load_n(&mutex->__data.__lock, __ATOMIC_RELAXED) == 1 && !mutex->__data.__kind;
}

/* For a lock that nobody waits for. Fails unless it is the latest that this thread took. */
static ALWAYS_INLINE bool lock_pop_top(const volatile void *lock)
{
    struct held_locks *held = current->held;
    uint64_t top = held ? held->count - 1 : MAX_HELD_LOCKS;
    if (UNLIKELY(top >= MAX_HELD_LOCKS || held->locks[top].address != (uintptr_t)lock))
        return false;
    held->count = top;
    return true;
}

/* The fast path of releasing. Returns false if lock_releasing is needed. */
static ALWAYS_INLINE bool lock_pop_quiet(const volatile void *lock, bool is_mutex)
{
    if (UNLIKELY(!current->held))
        return true;
    bool is_quiet = !lock_watch(lock) || (is_mutex && mutex_has_no_waiters((const void *)lock));
    return LIKELY(is_quiet) && lock_pop_top(lock);
}

/* Call before the real unlock. Returns the entry that left the held list, for lock_hold_again. */
struct held_lock lock_releasing(const volatile void *lock, const struct unwind_origin *origin);

/* After a condition variable has given the mutex back. */
void lock_hold_again(struct held_lock entry, ref stack, const struct unwind_origin *origin);

/* One slow attempt on a lock: begin, perhaps lock_contended, the real call, and end. */
struct lock_attempt {
    struct call call;
    const volatile void *lock;
    uintptr_t key;
    const struct unwind_origin *origin;
    struct watched_lock *watch;
    ref stack;
};

static inline void lock_prepare(struct lock_attempt *attempt, const volatile void *lock,
                                uintptr_t key, const struct unwind_origin *origin)
{
    attempt->call.thread = NULL;
    attempt->lock = lock;
    attempt->key = key;
    attempt->origin = origin;
    attempt->watch = NULL;
    attempt->stack = 0;
}

/* Returns false if locks are not recorded; then the hook only passes through. */
bool lock_begin(struct lock_attempt *attempt, const volatile void *lock, uintptr_t key,
                const struct unwind_origin *origin);
/* `owner` is the holder's tid, or 0. */
void lock_contended(struct lock_attempt *attempt, struct call_type *type, int32_t owner);
void lock_end(struct lock_attempt *attempt, bool acquired, int error);

/* Of the holds that ended during a recorded wait, the longest. Its time is 0 if none is known. */
struct release lock_find_holder(const struct lock_attempt *attempt);

static inline void locks_start_thread(struct thread *thread)
{
    thread->slot->held.count = 0;
    thread->held = image.categories >> CATEGORY_LOCK & 1 ? &thread->slot->held : NULL;
}

void locks_end_thread(struct thread *thread);
