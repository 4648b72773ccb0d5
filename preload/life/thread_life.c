#include "preload/life/thread_life.h"

#include <string.h>

#include "preload/api/zones.h"
#include "preload/base/real.h"
#include "preload/calls/loops.h"
#include "preload/calls/sampler.h"
#include "preload/calls/spins.h"
#include "preload/io/polled.h"
#include "preload/life/halt.h"
#include "preload/life/handler_fork.h"
#include "preload/life/joinable.h"
#include "preload/life/signal_room.h"
#include "preload/memory/heap.h"
#include "preload/process/identity.h"
#include "preload/process/startup.h"
#include "preload/sync/locks.h"
#include "preload/thread/registry.h"
#include "preload/thread/thread_name.h"
#include "preload/thread/vfork_child.h"

enum { KEYS_WITHOUT_MALLOC = 32 };

static void add_instant(struct thread *thread, struct call_type *type, struct event event)
{
    if (!thread_records(thread, CATEGORY_THREAD) && event.kind != EVENT_THREAD_END)
        return;
    event.start = event.end = clock_ticks();
    event.tid = thread->tid;
    event.call = call_type_number(type);
    ring_add(&thread->ring, &event);
}

static void thread_ends(void *unused)
{
    (void)unused;
    jumps_note();
    struct thread *thread = thread_enter();
    if (!thread)
        return;
    sampler_end(thread);
    thread_name_read(thread);
    budget_end(thread);
    locks_end_thread(thread);
    wake_end_thread(thread);
    struct event event = {.kind = EVENT_THREAD_END, .given_name = thread->slot->given_name};
    memcpy(event.thread_name, thread->slot->name, sizeof event.thread_name);
    add_instant(thread, CALL_TYPE("thread end", THREAD, OTHER), event);
    heap_end_thread(thread);
    joinable_note_end(thread);
    thread_leave(thread);
    registry_retire(thread);
}

static void arrange_for_end(struct thread *thread)
{
    static pthread_key_t key;
    static bool tried, have_key;
    /* The first thread gets here before any other exists, and while keys are low enough for
     * pthread_setspecific not to allocate. */
    if (!tried) {
        tried = true;
        have_key = LIBC(pthread_key_create)(&key, thread_ends) == 0;
    }
    /* An attach gets a later key, and a first hook may come where malloc must not be called. */
    if (have_key && (key < KEYS_WITHOUT_MALLOC || thread->birth))
        LIBC(pthread_setspecific)(key, thread);
}

/* What a thread's own state and its state for signal handlers both need. */
static void start_trackers(struct thread *thread, int32_t tid)
{
    thread_bind(thread, tid);
    stacks_start_thread(thread);
    calls_start_thread(thread);
    spins_start_thread(thread);
    polled_start_thread(thread);
    locks_start_thread(thread);
    zones_start_thread(thread);
}

void thread_start(struct thread *thread)
{
    thread_hide();
    start_trackers(thread, identity_own_id(SYS(gettid)));
    thread->handle = pthread_self();
    if (thread->for_handlers)
        thread->for_handlers->state = THREAD_DETACHED;
    arrange_for_end(thread);
    signal_room_note_thread(thread);
    loop_start_thread(&thread->loop);
    budget_start(thread);
    trail_start_thread(thread);
    sampler_start(thread);
    thread->has_room_to_die = false;
    if (thread->tid != tracer.pid)
        add_instant(thread, CALL_TYPE("thread start", THREAD, OTHER),
                    (struct event){.kind = EVENT_THREAD_START, .birth = thread->birth});
    thread_leave(thread);
    thread_reveal(thread);
}

struct thread *thread_prepare(const struct thread *creator)
{
    struct thread *thread = registry_take();
    if (thread) {
        thread_name_set(thread, creator->slot->name);
        thread->budget.created = clock_ticks();
        const struct held_locks *held = &creator->slot->held;
        thread->birth_lock =
            held->count ? held->locks[(held->count - 1) % MAX_HELD_LOCKS].address : 0;
    }
    return thread;
}

void thread_adopt(void)
{
    struct thread *earlier =
        thread_hide(); /* it has a slot only if an earlier attach gave it one */
    tracer_touch();
    latch_user.held = NULL;
    vfork_child_forget();
    if (!startup_ensure()) {
        /* Another thread may be starting the process; if so, try again later. */
        if (recording.header && !image.clock_forbidden)
            thread_detach();
        return;
    }
    struct thread *thread = earlier->slot ? earlier : registry_take();
    if (!thread)
        return;
    thread->stack_bytes = thread->started_by = 0;
    thread->birth = thread->birth_lock = thread->budget.created = 0;
    thread_name_set(thread, tracer.process->name);
    thread_start(thread);
    if (thread->tid != tracer.pid)
        thread_name_read(thread);
}

static void start_forked_child(void)
{
    /* A handler of pthread_atfork may have started it already. */
    if (!tracer.process || tracer.pid != identity_own_id(SYS(getpid))) {
        private_after_fork();
        thread_detach();
    }
    sys_calls_under_way = 0; /* they were other threads' */
}

bool thread_ensure(void)
{
    if (UNLIKELY(image.is_detached))
        return false;
    if (current->state == THREAD_IDLE && (LOAD(&tracer.detour) & DETOUR_PARENTS_STATE) &&
        handler_fork_settle())
        start_forked_child();
    if (current->state == THREAD_DETACHED)
        thread_adopt();
    return tracer.process;
}

/* A signal handler that interrupted our own code records through a state of its own. */
static struct thread *state_for_handler(struct thread *interrupted)
{
    struct thread *thread = interrupted->for_handlers;
    if (thread && thread->state != THREAD_DETACHED)
        return thread;
    uint64_t mask = signals_block_handlers();
    if (thread || (thread = registry_new_state())) {
        thread->slot->in_handler = true;
        start_trackers(thread, interrupted->tid);
        trail_forget(thread);
        thread->state = THREAD_IDLE;
        interrupted->for_handlers = thread;
    }
    signals_restore(mask);
    return thread;
}

NOINLINE struct thread *thread_enter_slowly(void)
{
    if (current->state == THREAD_OPAQUE || image.is_detached)
        return NULL;
    if (LOAD(&tracer.detour) & DETOUR_HALTING)
        halt_at_hook();
    vfork_child_check();
    thread_ensure();
    for (struct thread *thread = current; thread; thread = state_for_handler(thread)) {
        enum thread_state found = THREAD_IDLE;
        if (__atomic_compare_exchange_n(&thread->state, &found, THREAD_BUSY, false,
                                        __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST))
            return thread_checked(thread);
        if (found != THREAD_BUSY)
            break;
    }
    return NULL;
}

void thread_after_fork(void)
{
    tracer_touch();
    start_forked_child();
    thread_ensure();
}
