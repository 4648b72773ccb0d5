#include "preload/sync/gil.h"

#include "preload/stacks/scripts.h"
#include "preload/sync/releases.h"

/* The same in every version that we know. */
struct python_gil {
    unsigned long interval;
    void *last_holder;
    int locked;
    unsigned long switches;
    pthread_cond_t condition;
    pthread_mutex_t mutex;
};

/* Guarded by the GIL's own mutex, which the interpreter holds in each of these calls. */
static struct {
    const struct python_gil *lock; /* known from the first wait on */
    ref process, name;             /* a forked child starts afresh */
    uint32_t waiters;
    int32_t holder_tid;
    struct release_board releases;
} gil;

/* Returns the call's record in the slot, or NULL if the thread has left it. */
static struct event *pending_event(struct thread *thread, const struct call *call)
{
    if (call->thread != thread || call->level >= thread->pending_count)
        return NULL;
    struct event *event = &thread->slot->pending[call->level].event;
    return event->start == call->event.start && event->kind == EVENT_LOCK ? event : NULL;
}

static struct call *wait_of(struct thread *thread)
{
    struct script *script = scripts_of(thread);
    if (script && !script->gil_wait)
        script->gil_wait = private_allocate(sizeof *script->gil_wait);
    return script ? script->gil_wait : NULL;
}

static bool start_wait(struct call *call, const struct unwind_origin *origin)
{
    if (!call_enter(call, CALL_TYPE_WITH("take_gil", LOCK, OTHER, TRAIT_HANDS_OVER), EVENT_LOCK,
                    origin))
        return false;
    if (gil.process != tracer.process_ref) {
        gil.process = tracer.process_ref;
        gil.name = name_intern_string("GIL");
        gil.waiters = 0;
    }
    if (!gil.waiters)
        releases_note_first_waiter(&gil.releases);
    call->lock_address = (uintptr_t)gil.lock;
    call->event.place = place_make(INTERPRETED_MODULE, gil.name);
    call->event.holder_tid = gil.holder_tid;
    call_start(call);
    return true;
}

struct call *gil_wait_begin(const pthread_cond_t *condition, const pthread_mutex_t *mutex,
                            const struct unwind_origin *origin)
{
    const struct python_gil *lock =
        (const void *)((const char *)condition - offsetof(struct python_gil, condition));
    struct thread *thread = mutex == &lock->mutex ? thread_enter_for(CATEGORY_LOCK) : NULL;
    if (!thread)
        return NULL;
    gil.lock = lock;
    struct call *wait = wait_of(thread);
    struct event *pending = wait ? pending_event(thread, wait) : NULL;
    if (pending)
        pending->holder_tid = gil.holder_tid;
    thread_leave(thread);
    if (!wait || (!pending && !start_wait(wait, origin)))
        return NULL;
    gil.waiters++;
    return wait;
}

static void record(struct call *wait)
{
    struct event *event = &wait->event;
    struct release holder = releases_find(&gil.releases, event->start);
    releases_mark_event(&holder, event);
    releases_lend_path(&gil.releases, wait->thread, event);
    call_count(wait,
               (struct call_key){.object = event->place,
                                 .object_kind = OBJECT_PLACE,
                                 .holder_stack = event->holder_stack},
               0);
    call_show(wait);
}

void gil_wait_end(struct call *wait)
{
    gil.waiters--;
    /* A finalizing interpreter never lets its other threads have the lock. */
    if (gil.lock->locked && !python.is_finalizing())
        return;
    struct thread *thread = call_stop(wait, 0);
    if (thread) {
        record(wait);
        thread_leave(thread);
    }
}

void gil_signalling(const pthread_cond_t *condition, const struct unwind_origin *origin)
{
    /* A new holder signals the other condition. */
    gil.holder_tid = current->tid;
    if (!gil.waiters || gil.process != tracer.process_ref || condition != &gil.lock->condition)
        return;
    struct release release = releases_begin(&gil.releases);
    struct thread *thread = thread_enter();
    if (!thread)
        return;
    release.stack = stacks_capture(thread, origin);
    thread_leave(thread);
    releases_post(&gil.releases, &release);
}
