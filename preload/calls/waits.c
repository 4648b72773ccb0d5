#include "preload/calls/waits.h"

#include "preload/calls/loops.h"
#include "preload/calls/spins.h"
#include "preload/process/identity.h"
#include "preload/stacks/modules.h"

void wait_begin(struct call *call, struct call_type *type, const volatile void *object,
                const struct unwind_origin *origin)
{
    if (call_enter(call, type, EVENT_WAIT, origin)) {
        call->event.place = object ? modules_place((uintptr_t)object) : 0;
        call_start(call);
    }
}

void wait_begin_join(struct call *call, struct call_type *type, pthread_t target,
                     const struct unwind_origin *origin)
{
    if (call_enter(call, type, EVENT_WAIT, origin)) {
        call->event.joined_tid = identity_tid_of(target);
        call_start(call);
    }
}

void wait_begin_child(struct call *call, struct call_type *type, pid_t pid,
                      const struct unwind_origin *origin)
{
    if (call_enter(call, type, EVENT_WAIT, origin)) {
        call->event.awaited_pid = pid > 0 ? pid : -1;
        call_start(call);
    }
}

void wait_begin_poll(struct call *call, struct call_type *type, const struct unwind_origin *origin)
{
    wait_begin(call, type, NULL, origin);
    struct thread *thread = call->thread ? thread_enter() : NULL;
    if (thread) {
        loop_arrive(thread, call);
        thread_leave(thread);
    }
}

static struct thread *stop(struct call *call, int error)
{
    struct thread *thread = call_stop(call, error == WAIT_FOUND_NOTHING ? 0 : error);
    if (thread && error)
        spins_note_failure(call, call->event.place);
    else if (thread)
        spins_note_success(call, ACTION_OTHER);
    if (thread && error == EINTR)
        wake_take_signal(thread, &call->event, call_sleep(call));
    return thread;
}

enum wait_flag {
    IS_OPEN = 1,  /* something has ended it, but only the calls that follow can tell what */
    MAY_IDLE = 2, /* it is not for a thread or a child */
};

static void finish(struct thread *thread, const struct call *call, unsigned flags)
{
    ref row = call_count(call, (struct call_key){0}, 0);
    _Atomic uint64_t *idle_waits = flags & MAY_IDLE && call->off_ns && row
                                       ? &((struct call_row *)recording_at(row))->idle_waits
                                       : NULL;
    if (idle_waits)
        ++*idle_waits;
    if (idle_waits && !call->has_waker)
        wake_note_nap(thread, &call->event, LOAD(idle_waits));
    call_show(call);
    if (flags & IS_OPEN)
        wake_note_poll(thread, &call->event, call_sleep(call),
                       call_is_long(call) ? ring_mark_latest(&thread->ring) : (struct ring_mark){0},
                       idle_waits);
    thread_leave(thread);
}

void wait_end_poll(struct call *call, int result)
{
    call->has_waker = result;
    struct thread *thread = call_stop(call, result < 0 ? errno : 0);
    if (!thread)
        return;
    if (call->event.error == EINTR)
        wake_take_signal(thread, &call->event, call_sleep(call));
    loop_leave(thread, call);
    spins_note_poll(call, result > 0);
    finish(thread, call, MAY_IDLE | (result ? IS_OPEN : 0));
}

void wait_end_signal(struct call *call, int error)
{
    call->has_waker = error != EAGAIN;
    struct thread *thread = stop(call, error);
    if (!thread)
        return;
    if (!error)
        wake_take_signal(thread, &call->event, call_sleep(call));
    finish(thread, call, MAY_IDLE | (call->has_waker ? IS_OPEN : 0));
}

void wait_end_woken(struct call *call, int error, stamp_key key)
{
    call->has_waker = !error;
    struct thread *thread = stop(call, error);
    if (!thread)
        return;
    if (!error && key)
        wake_take(thread, &call->event, call_sleep(call), key);
    finish(thread, call, key ? 0 : MAY_IDLE);
}

void wait_end_join(struct call *call, int error)
{
    call->has_waker = !error;
    struct thread *thread = stop(call, error);
    if (!thread)
        return;
    if (!error)
        wake_take_thread(thread, &call->event, call_sleep(call));
    finish(thread, call, 0);
}

void wait_end_child(struct call *call, int error, const struct reaped_child *child)
{
    call->has_waker = !error;
    struct thread *thread = stop(call, error);
    if (!thread)
        return;
    if (child)
        wake_take_child(thread, &call->event, call_sleep(call), *child);
    else if (error == WAIT_FOUND_NOTHING)
        wake_note_no_child(thread, &call->event);
    finish(thread, call, 0);
}

void wait_end(struct call *call, int error)
{
    struct thread *thread = stop(call, error);
    if (thread)
        finish(thread, call, MAY_IDLE | (error == EINTR ? IS_OPEN : 0));
}
