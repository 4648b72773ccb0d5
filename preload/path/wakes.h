/* Who woke whom: decides whose path a thread goes on with after a call. A sleep that nobody
 * explains stays the thread's own.
 *
 * Those that take a thread need it entered, and those that take an event need its call stopped. */
#pragma once

#include "preload/path/stamps.h"
#include "preload/path/trail.h"

/* What is known of a call that has stopped. */
enum sleep { SLEPT_NOT, SLEPT_PERHAPS, SLEPT };

/* ---- Waking. These enter the thread themselves, and never start the library. ---- */

void wake_announce(stamp_key key);

/* For a signal to this process, or to a group if `pid` is not positive. */
void wake_announce_signal(int32_t pid);

/* The key of an object in memory, from its address or from what shared_memory_key gives. */
static inline stamp_key wake_key_of_object(uintptr_t key)
{
    return stamp_key_of(KEY_ADDRESS, key, key & SHARED_LOCK ? 0 : tracer.process_ref);
}

/* Counts the process's waiters, so that signals which nobody hears need no stamp. */
static ALWAYS_INLINE _Atomic uint16_t *wake_waiters_at(const volatile void *object)
{
    return &tracer.waiters[(uintptr_t)object * 0x9e3779b97f4a7c15u >> 56];
}

/* ---- Being woken. Each gives the event its `waker`, and returns whether it found one. ---- */

/* By what was stamped during the call. */
bool wake_take(struct thread *thread, struct event *event, enum sleep sleep, stamp_key key);

/* The same for a read or a write, which may instead explain the poll before it. */
bool wake_take_for_transfer(struct thread *thread, struct event *event, enum sleep sleep,
                            stamp_key key);

/* By a signal that a thread of the tree sent during the call, or during the poll before it. */
bool wake_take_signal(struct thread *thread, struct event *event, enum sleep sleep);

/* For a join, by the end of that thread. */
void wake_take_thread(struct thread *thread, struct event *event, enum sleep sleep);

/* For a wait for a lock, whose holder had this path when it let go. */
void wake_borrow(struct thread *thread, const struct event *event, ref path, uint64_t released);

/* For a write that slept until a reader had made room. */
static inline void wake_note_blocked_write(struct thread *thread, uint32_t outlet, uint64_t ticks)
{
    const struct held_locks *held = &thread->slot->held;
    struct blocked_writes *writes = &thread->path.blocked_writes;
    *writes = (struct blocked_writes){
        outlet, held->count ? held->locks[(held->count - 1) % MAX_HELD_LOCKS].caller : 0,
        ticks + (writes->outlet == outlet ? writes->ticks : 0)};
}

/* ---- Polls and children ---- */

/* The call was ended by something that later calls may explain. `mark` is its event's, and
 * `idle_waits` has counted it, or is NULL. */
void wake_note_poll(struct thread *thread, const struct event *event, enum sleep sleep,
                    struct ring_mark mark, _Atomic uint64_t *idle_waits);

/* The thread has read a pipe or an event, has found room in a pipe, or has reaped a child. So the
 * poll before was not idle by itself: what came tells whether this is a job. */
static inline void wake_note_input(struct thread *thread)
{
    struct awakening *awakening = &thread->path.awakening;
    if (awakening->since && awakening->idle_waits)
        --*awakening->idle_waits;
    awakening->idle_waits = NULL;
}

/* For any call that slept: later ones no longer explain an earlier poll. */
static inline void wake_note_sleep(struct thread *thread, enum category category)
{
    thread->path.awakening.since = thread->path.nap_end = 0;
    if (category == CATEGORY_WAIT) {
        thread->path.children_since = 0;
        thread->path.sleeps_since_try++;
    }
}

/* For a sleep that nobody ended, and that its call site has had so many times. */
static inline void wake_note_nap(struct thread *thread, const struct event *event, uint64_t count)
{
    enum { MIN_NAPS = 4 };
    thread->path.nap_start = event->start;
    thread->path.nap_end = count >= MIN_NAPS ? event->end : 0;
}

/* A child that a wait call reported. */
struct reaped_child {
    int32_t pid; /* 0 if it is not known */
    ref exit;    /* the record of that report, or 0 */
    bool was_killed;
};

void wake_take_child(struct thread *thread, struct event *event, enum sleep sleep,
                     struct reaped_child child);

static inline void wake_note_no_child(struct thread *thread, const struct event *event)
{
    thread->path.tried = event->start;
    thread->path.sleeps_since_try = 0;
}

void wake_end_thread(struct thread *thread);

/* Before the thread ends its process. */
void wake_end_process(struct thread *thread);
