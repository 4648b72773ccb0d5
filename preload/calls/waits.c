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

void wait_begin_poll(struct call *call, struct call_type *type, const struct unwind_origin *origin)
{
    wait_begin(call, type, NULL, origin);
    struct thread *thread = call->thread ? thread_enter() : NULL;
    if (thread) {
        loop_arrive(thread, call);
        thread_leave(thread);
    }
}

void wait_end_poll(struct call *call, int result)
{
    struct thread *thread = call_stop(call, result < 0 ? errno : 0);
    if (thread) {
        call_count(call, (struct call_key){0}, 0);
        call_show(call);
        loop_leave(thread, call);
        spins_note_poll(call, result > 0);
        thread_leave(thread);
    }
}

void wait_end(struct call *call, int error)
{
    struct thread *thread = call_stop(call, error == WAIT_FOUND_NOTHING ? 0 : error);
    if (thread) {
        call_count(call, (struct call_key){0}, 0);
        call_show(call);
        if (error)
            spins_note_failure(call, call->event.place);
        else
            spins_note_success(call, ACTION_OTHER);
        thread_leave(thread);
    }
}
