/* Times a real call, for the timeline and the totals. A tracker does:
 *
 *     if ((thread = call_enter(call, ...))) { describe the call; call_start(call); }
 *     the real call
 *     if ((thread = call_stop(call))) { call_count(...); call_show(...); thread_leave(thread); }
 *
 * Between start and stop the call is pending in the thread's slot, so it shows if it
 * never returns. */
#pragma once

#include <errno.h>

#include "preload/calls/budget.h"
#include "preload/calls/call.h"
#include "preload/calls/jumps.h"
#include "preload/calls/under_lock.h"
#include "preload/recording/clock.h"
#include "preload/recording/names.h"
#include "preload/stacks/stacks.h"
#include "preload/thread/rows.h"

/* What tells a row of totals from the others of its stack and call. */
struct call_key {
    uint64_t object;
    ref holder_stack, holder_context;
    uint8_t object_kind, action;
};

/* Takes the stack. Returns the entered thread, or NULL. */
static ALWAYS_INLINE struct thread *call_enter(struct call *call, struct call_type *type,
                                               enum event_kind kind,
                                               const struct unwind_origin *origin)
{
    struct thread *thread = call->thread = thread_enter_for(type->category);
    if (UNLIKELY(!thread))
        return NULL;
    enum script_moment moment =
        kind == EVENT_MAP && type->action != ACTION_MAP ? SCRIPT_RELEASING : SCRIPT_CALLED;
    call->event = (struct event){.stack = stacks_capture_at(thread, origin, moment),
                                 .tid = thread->tid,
                                 .call = call_type_number(type),
                                 .kind = kind};
    call->frame = origin->sp;
    call->lock_address = call->off_ns = call->preempted_ns = 0;
    call->category = type->category;
    call->action = type->action;
    call->has_waker = false;
    return thread;
}

/* For a new thread, which is in no call. */
static inline void calls_start_thread(struct thread *thread)
{
    thread->slot->pending_count = thread->pending_count = 0;
}

void call_unwind_pending(struct thread *thread, uintptr_t frame);

/* Starts the clock and leaves the thread. */
static ALWAYS_INLINE void call_start(struct call *call)
{
    struct thread *thread = call->thread;
    struct slot *slot = thread->slot;
    if (UNLIKELY(thread->pending_count))
        call_unwind_pending(thread, call->frame);
    if (slot->held.count)
        under_lock_note_call(thread, call->event.stack);
    call->event.start = clock_ticks();
    uint32_t level = call->level = thread->pending_count;
    if (LIKELY(level < MAX_PENDING_CALLS)) {
        slot->pending[level] = (struct pending_call){call->event, call->lock_address};
        thread->pending_frames[level] = call->frame;
        thread->pending_count = level + 1;
        PUBLISH(&slot->pending_count, level + 1);
    }
    thread_leave(thread);
}

void call_add_to_path(const struct call *call);

/* Stops the clock. Returns the entered thread, or NULL. `error` is an errno, or 0. */
static ALWAYS_INLINE struct thread *call_stop(struct call *call, int error)
{
    if (UNLIKELY(!call->thread))
        return NULL;
    call->event.end = clock_ticks();
    call->event.error = error < ERROR_ABANDONED ? error : EIO;
    struct thread *thread = thread_enter();
    if (UNLIKELY(thread !=
                 call->thread)) { /* it returned in a forked child, or on another thread */
        if (thread)
            thread_leave(thread);
        return NULL;
    }
    if (UNLIKELY(thread->pending_count > call->level + 1))
        jumps_abandon_calls(thread, call->level + 1);
    if (LIKELY(thread->pending_count > call->level)) {
        thread->pending_count = call->level;
        STORE(&thread->slot->pending_count, call->level);
    }
    if (UNLIKELY(call->level))
        thread->nested_ticks += call_ticks(call);
    if (UNLIKELY(call_ticks(call) >= image.brief_ticks)) {
        thread->heap_clock.uses_left = 0;
        budget_note_call(thread, call);
        if (call->off_ns)
            wake_note_sleep(thread, call->category);
    }
    if (UNLIKELY(call->event.end >= thread->path.due))
        call_add_to_path(call);
    return thread;
}

static ALWAYS_INLINE bool call_is_long(const struct call *call)
{
    return call_ticks(call) >= image.min_wait_ticks;
}

/* Puts the call on the timeline, unless it is too short. */
static ALWAYS_INLINE void call_show(const struct call *call)
{
    if (call_is_long(call))
        ring_add(&call->thread->ring, &call->event);
}

static ALWAYS_INLINE uint64_t call_hash(const struct thread *thread, const struct event *event,
                                        const struct call_key *key)
{
    uint64_t site =
        row_key(ROW_CALL, thread->scope.tag, event->stack, event->call << 4 | key->action);
    uint64_t hash = key_mix(site, key->object);
    if (key->holder_stack | key->holder_context)
        hash = key_mix(hash, (uint64_t)key->holder_stack << 32 | key->holder_context);
    return hash | 1ull << 63;
}

void call_note_preemption(const struct call *call, struct call_row *row);

static ALWAYS_INLINE void call_add_to_row(const struct call *call, struct call_row *row,
                                          uint64_t bytes, bool shared)
{
    uint64_t ticks = call_ticks(call);
    if (UNLIKELY(call->preempted_ns) && !shared)
        call_note_preemption(call, row);
    row_add(shared, &row->count, 1);
    row_add(shared, &row->errors, call->event.error != 0);
    row_add(shared, &row->bytes, bytes);
    row_add(shared, &row->ticks, ticks);
    row_raise(shared, &row->max_ticks, ticks);
    if (UNLIKELY(call->off_ns) && ticks)
        row_add(shared, &row->off_ns, call->off_ns);
    row->last = call->event.end;
}

ref call_count_slowly(const struct call *call, struct call_key key, uint64_t bytes);

/* Adds the call to its row of totals. Returns the row, or 0 if there was no room. */
static ALWAYS_INLINE ref call_count(const struct call *call, struct call_key key, uint64_t bytes)
{
    ref where = rows_own(call->thread, call_hash(call->thread, &call->event, &key));
    if (UNLIKELY(!where))
        return call_count_slowly(call, key, bytes);
    call_add_to_row(call, recording_at(where), bytes, false);
    return where;
}

/* For a call that has made a descriptor or a mapping, and the row that counted it: returns the row
 * that is to hold what it made, or 0. */
ref call_holder(const struct call *call, ref counted);
