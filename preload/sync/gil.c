#include "preload/sync/gil.h"

#include "preload/stacks/scripts.h"

/* A waiter looks at the releases whenever it wakes, which is every few milliseconds. */
enum { KEPT_RELEASES = 16 };

/* The same in every version that we know. */
struct python_gil {
    unsigned long interval;
    void *last_holder;
    int locked;
    unsigned long switches;
    pthread_cond_t condition;
    pthread_mutex_t mutex;
};

struct gil_release {
    uint64_t time, held_since;
    ref stack;
    int32_t tid;
};

/* Guarded by the GIL's own mutex, which the interpreter holds in each of these calls. */
static struct {
    const struct python_gil *lock; /* known from the first wait on */
    ref process, name;             /* a forked child starts afresh */
    uint32_t waiters, release_count;
    int32_t holder_tid;
    uint64_t held_since; /* or earlier, if nobody was waiting then */
    struct gil_release releases[KEPT_RELEASES];
} gil;

struct gil_wait {
    struct call call;
    uint32_t releases_seen;
    uint64_t longest_ticks;
    struct gil_release longest;
};

/* Returns the call's record in the slot, or NULL if the thread has left it. */
static struct event *pending_event(struct thread *thread, const struct call *call)
{
    if (call->thread != thread || call->level >= thread->pending_count)
        return NULL;
    struct event *event = &thread->slot->pending[call->level].event;
    return event->start == call->event.start && event->kind == EVENT_LOCK ? event : NULL;
}

static struct gil_wait *wait_of(struct thread *thread)
{
    struct script *script = scripts_of(thread);
    if (script && !script->gil_wait)
        script->gil_wait = private_allocate(sizeof *script->gil_wait);
    return script ? script->gil_wait : NULL;
}

static bool start_wait(struct gil_wait *wait, const struct unwind_origin *origin)
{
    *wait = (struct gil_wait){.releases_seen = gil.release_count};
    struct call *call = &wait->call;
    if (!call_enter(call, CALL_TYPE("take_gil", LOCK, OTHER), EVENT_LOCK, origin))
        return false;
    if (gil.process != tracer.process_ref) {
        gil.process = tracer.process_ref;
        gil.name = name_intern_string("GIL");
        gil.waiters = 0;
    }
    call->lock_address = (uintptr_t)gil.lock;
    call->event.place = place_make(INTERPRETED_MODULE, gil.name);
    call->event.holder_tid = gil.holder_tid;
    call_start(call);
    return true;
}

struct gil_wait *gil_wait_begin(const pthread_cond_t *condition, const pthread_mutex_t *mutex,
                                const struct unwind_origin *origin)
{
    const struct python_gil *lock =
        (const void *)((const char *)condition - offsetof(struct python_gil, condition));
    struct thread *thread = mutex == &lock->mutex ? thread_enter_for(CATEGORY_LOCK) : NULL;
    if (!thread)
        return NULL;
    gil.lock = lock;
    struct gil_wait *wait = wait_of(thread);
    struct event *pending = wait ? pending_event(thread, &wait->call) : NULL;
    if (pending)
        pending->holder_tid = gil.holder_tid;
    thread_leave(thread);
    if (!wait || (!pending && !start_wait(wait, origin)))
        return NULL;
    gil.waiters++;
    return wait;
}

/* Of the holds that ended during this wait, the longest gets the blame. */
static void look_at_releases(struct gil_wait *wait)
{
    if (gil.release_count - wait->releases_seen > KEPT_RELEASES)
        wait->releases_seen = gil.release_count - KEPT_RELEASES;
    for (; wait->releases_seen != gil.release_count; wait->releases_seen++) {
        struct gil_release release = gil.releases[wait->releases_seen % KEPT_RELEASES];
        uint64_t start = wait->call.event.start;
        uint64_t since = release.held_since > start ? release.held_since : start;
        if (release.time >= since && release.time - since >= wait->longest_ticks) {
            wait->longest_ticks = release.time - since;
            wait->longest = release;
        }
    }
}

static void record(struct gil_wait *wait)
{
    struct event *event = &wait->call.event;
    uint64_t released = wait->longest.time;
    uint64_t since_release = released && released < event->end ? event->end - released : 0;
    event->ticks_since_release = since_release < UINT32_MAX ? since_release : UINT32_MAX;
    event->holder_tid = wait->longest.tid;
    event->holder_stack = wait->longest.stack;
    call_count(&wait->call,
               (struct call_key){.object = event->place,
                                 .object_kind = OBJECT_PLACE,
                                 .holder_stack = event->holder_stack},
               0);
    call_show(&wait->call);
}

void gil_wait_end(struct gil_wait *wait)
{
    gil.waiters--;
    look_at_releases(wait);
    /* A finalizing interpreter never lets its other threads have the lock. */
    if (gil.lock->locked && !python.is_finalizing())
        return;
    struct thread *thread = call_stop(&wait->call, 0);
    if (thread) {
        record(wait);
        thread_leave(thread);
    }
}

void gil_signalling(const pthread_cond_t *condition, const struct unwind_origin *origin)
{
    /* A new holder signals the other condition. */
    gil.holder_tid = current->tid;
    if (!gil.waiters || gil.process != tracer.process_ref)
        return;
    uint64_t now = clock_ticks(), held_since = gil.held_since;
    gil.held_since = now;
    struct thread *thread = condition == &gil.lock->condition ? thread_enter() : NULL;
    if (!thread)
        return;
    gil.releases[gil.release_count++ % KEPT_RELEASES] =
        (struct gil_release){now, held_since, stacks_capture(thread, origin), thread->tid};
    thread_leave(thread);
}
