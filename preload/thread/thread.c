#include "preload/thread/thread.h"

#include <string.h>

#include "preload/base/real.h"
#include "preload/calls/jumps.h"
#include "preload/process/identity.h"
#include "preload/process/startup.h"
#include "preload/recording/clock.h"
#include "preload/recording/names.h"
#include "preload/sync/locks.h"
#include "preload/thread/loan.h"
#include "preload/thread/registry.h"
#include "preload/thread/thread_name.h"

static BULKY struct thread detached;
static struct thread opaque = {.state = THREAD_OPAQUE};
__thread struct thread *current = &detached;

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
    lock_note_thread_end(thread);
    struct event event = {.kind = EVENT_THREAD_END, .given_name = thread->slot->given_name};
    memcpy(event.thread_name, thread->slot->name, sizeof event.thread_name);
    add_instant(thread, CALL_TYPE("thread end", THREAD, OTHER), event);
    tracer.process->heap_bytes += thread->unreported_heap_bytes;
    thread->unreported_heap_bytes = 0;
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
    if (have_key)
        LIBC(pthread_setspecific)(key, thread);
}

static void bind_to_caller(struct thread *thread, int32_t tid)
{
    struct slot *slot = thread->slot;
    thread->tid = slot->tid = tid;
    thread->categories = image.categories;
    slot->pending_count = 0;
    thread->pending_count = 0;
    slot->held.count = 0;
    slot->given_name = 0;
    thread->pauses = thread->zone_depth = thread->depth_at_jump = 0;
    thread->flops = thread->small_limit = 0;
    if (thread->zones)
        thread->zones->count = 0;
    thread_change_scope(thread);
    thread->held = image.categories >> CATEGORY_LOCK & 1 ? &slot->held : NULL;
    thread->code_generation = WALKER_UNATTACHED;
}

void thread_adopt(struct thread *thread)
{
    current = &opaque;
    bind_to_caller(thread, identity_own_id(SYS(gettid)));
    thread->handle = pthread_self();
    if (thread->for_handlers)
        thread->for_handlers->state = THREAD_DETACHED;
    arrange_for_end(thread);
    thread->loop.row = thread->loop.left = thread->loop.running_read = 0;
    budget_start(thread);
    sampler_start(thread);
    if (thread->tid != tracer.pid)
        add_instant(thread, CALL_TYPE("thread start", THREAD, OTHER),
                    (struct event){.kind = EVENT_THREAD_START, .birth = thread->birth});
    thread_leave(thread);
    current = thread;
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

static void attach(void)
{
    current = &opaque;
    tracer_touch();
    latch_user.held = NULL;
    loan_forget();
    if (!startup_ensure()) {
        /* Another thread may be starting the process; if so, try again later. */
        if (recording.header && !image.clock_forbidden)
            current = &detached;
        return;
    }
    struct thread *thread = registry_take();
    if (!thread)
        return;
    thread->stack_bytes = 0;
    thread->birth = thread->birth_lock = thread->budget.created = 0;
    thread_name_set(thread, tracer.process->name);
    thread_adopt(thread);
    if (thread->tid != tracer.pid)
        thread_name_read(thread);
}

bool thread_ensure(void)
{
    if (current->state == THREAD_DETACHED)
        attach();
    return tracer.process;
}

/* A signal handler that interrupted our own code records through a state of its own. */
static struct thread *state_for_handler(struct thread *interrupted)
{
    struct thread *thread = interrupted->for_handlers;
    if (thread && thread->state != THREAD_DETACHED)
        return thread;
    uint64_t mask = signals_block();
    if (thread || (thread = registry_new_state())) {
        thread->slot->in_handler = true;
        bind_to_caller(thread, interrupted->tid);
        thread->state = THREAD_IDLE;
        interrupted->for_handlers = thread;
    }
    signals_restore(mask);
    return thread;
}

NOINLINE struct thread *thread_enter_slowly(void)
{
    INVARIANT(detached.state == THREAD_DETACHED && opaque.state == THREAD_OPAQUE);
    INVARIANT(
        !(detached.small_limit | opaque.small_limit | detached.categories | opaque.categories));
    if (current->state == THREAD_OPAQUE)
        return NULL;
    loan_check();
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

struct thread *thread_hide(void)
{
    struct thread *hidden = current;
    current = &opaque;
    SIGNAL_FENCE();
    return hidden;
}

void thread_reveal(struct thread *hidden)
{
    SIGNAL_FENCE();
    current = hidden;
}

void thread_interrupt_fast_paths(void)
{
    for (struct thread *thread = registry_all(); thread; thread = thread->next)
        thread->small_limit = 0;
}

void thread_after_fork(void)
{
    tracer_touch();
    /* A handler of pthread_atfork may have started the child already. */
    if (!tracer.process || tracer.pid != identity_own_id(SYS(getpid))) {
        private_after_fork();
        current = &detached;
    }
    sys_calls_under_way = 0; /* they were other threads' */
    thread_ensure();
}
