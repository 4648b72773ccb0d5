#include "preload/track/thread.h"

#include <errno.h>
#include <string.h>
#include <sys/prctl.h>

#include "preload/base/latch.h"
#include "preload/base/real.h"
#include "preload/process/identity.h"
#include "preload/process/startup.h"
#include "preload/recording/clock.h"
#include "preload/recording/names.h"
#include "unwind/unwind.h"

enum { REUSE_ATTEMPTS = 3, CONFINED_REUSE_NS = 1000000000, PARKED_MS = 60000 };

/* A state is never freed. It is retired when its thread starts to end, but the thread may still run
 * destructors, so it passes to another only once the kernel says that its own is gone. */
struct registry {
    latch lock;
    struct thread *_Atomic all;
    struct thread *oldest_retired, *newest_retired;
    uint32_t count;
};

static struct thread detached;
static struct thread opaque = {.state = THREAD_OPAQUE};
__thread struct thread *current = &detached;

static struct registry *registry(void)
{
    return private_get(&tracer.threads, sizeof(struct registry));
}

static struct thread *thread_new(void)
{
    size_t own_bytes = (sizeof(struct thread) + LINE_BYTES - 1) & -(size_t)LINE_BYTES;
    ref slot_ref;
    struct slot *slot = recording_allocate(sizeof *slot, &slot_ref);
    struct thread *thread =
        slot ? private_allocate(own_bytes + unwind_state_bytes(image.stack_depth)) : NULL;
    if (!thread) {
        recording.header->lost_threads++;
        return NULL;
    }
    thread->walker = (void *)((char *)thread + own_bytes);
    thread->slot = slot;
    thread->slot_ref = slot_ref;
    thread->ring.process = tracer.process_ref;
    thread->random = key_mix(clock_ticks(), slot_ref);
    cache_reset(&thread->stacks);
    cache_reset(&thread->rows);
    slot->other_heap.slot = slot_ref;
    slot->other_heap.stack = REF_OTHER;
    slot->heap_rows = slot_ref + offsetof(struct slot, other_heap) / REF_BYTES;
    recording_link(&tracer.process->slots, &slot->next, slot_ref);
    return thread;
}

static void queue_retired(struct registry *threads, struct thread *thread)
{
    thread->next_retired = NULL;
    *(threads->oldest_retired ? &threads->newest_retired->next_retired : &threads->oldest_retired) =
        thread;
    threads->newest_retired = thread;
}

static bool is_gone(const struct thread *thread)
{
    if (!thread->tid)
        return true;
    long result = SYS(tgkill, tracer.pid, thread->tid, 0);
    if (result == -EPERM) /* a sandbox */
        return thread->retired_ns &&
               clock_ns(CLOCK_BOOTTIME) - thread->retired_ns > CONFINED_REUSE_NS;
    return result == -ESRCH;
}

/* A thread whose first hook ran after its destructors was never retired. */
static void retire_the_forgotten(struct registry *threads)
{
    for (struct thread *thread = threads->all; thread; thread = thread->next)
        if (thread->tid && !thread->retired_ns && is_gone(thread)) {
            thread->retired_ns = 1;
            thread->slot->tid = 0;
            queue_retired(threads, thread);
        }
}

static struct thread *take_retired(struct registry *threads)
{
    for (int attempt = 0; attempt < REUSE_ATTEMPTS && threads->oldest_retired; attempt++) {
        struct thread *thread = threads->oldest_retired;
        threads->oldest_retired = thread->next_retired;
        if (is_gone(thread)) {
            thread->tid = 0;
            thread->retired_ns = 0;
            thread->handle = 0;
            return thread;
        }
        queue_retired(threads, thread);
    }
    return NULL;
}

static struct thread *thread_take(void)
{
    struct registry *threads = registry();
    if (!threads || !latch_take(&threads->lock))
        return NULL;
    struct thread *thread = take_retired(threads);
    if (!thread && (thread = thread_new())) {
        if (__builtin_popcount(++threads->count) == 1)
            retire_the_forgotten(threads);
        thread->next = threads->all;
        threads->all = thread;
    }
    latch_drop(&threads->lock);
    return thread;
}

void thread_withdraw(struct thread *thread)
{
    struct registry *threads = registry();
    if (thread->retired_ns || !latch_take(&threads->lock))
        return;
    thread->retired_ns = clock_ns(CLOCK_BOOTTIME);
    queue_retired(threads, thread);
    latch_drop(&threads->lock);
}

void thread_abandon_calls(struct thread *thread, uint32_t level)
{
    while (thread->pending_count > level) {
        struct event event = thread->slot->pending[--thread->pending_count].event;
        STORE(&thread->slot->pending_count, thread->pending_count);
        event.end = clock_ticks();
        event.error = ERROR_ABANDONED;
        ring_add(&thread->ring, &event);
    }
}

void thread_note_jump(void)
{
    if (latch_held)
        latch_drop(latch_held);
    struct thread *thread = current;
    if (thread->state != THREAD_IDLE && thread->state != THREAD_BUSY)
        return;
    for (; thread; thread = thread->for_handlers) {
        thread->state = THREAD_BUSY;
        SIGNAL_FENCE();
        thread_abandon_calls(thread, 0);
        if (thread->zone_depth) {
            thread->depth_at_jump = thread->zone_depth;
            thread->jump_time = clock_ticks();
        }
        thread_leave(thread);
    }
}

static void add_instant(struct thread *thread, struct call_type *type, struct event event)
{
    if (!thread_records(thread, CATEGORY_THREAD) && event.kind != EVENT_THREAD_END)
        return;
    event.start = event.end = clock_ticks();
    event.tid = thread->tid;
    event.call = call_type_number(type);
    ring_add(&thread->ring, &event);
}

static void set_name(struct thread *thread, const char *name)
{
    char padded[sizeof thread->slot->name] = "";
    memcpy(padded, name, strnlen(name, sizeof padded - 1));
    memcpy(thread->slot->name, padded, sizeof padded);
    if (thread->tid == tracer.pid)
        memcpy(tracer.process->name, padded, sizeof padded);
}

static void read_own_name(struct thread *thread)
{
    char name[sizeof thread->slot->name];
    if (SYS(prctl, PR_GET_NAME, name) == 0)
        set_name(thread, name);
}

static void thread_ends(void *unused)
{
    (void)unused;
    thread_note_jump();
    struct thread *thread = thread_enter();
    if (!thread)
        return;
    read_own_name(thread);
    struct event event = {.kind = EVENT_THREAD_END, .extra = thread->slot->given_name};
    memcpy(&event.object, thread->slot->name, sizeof event.object);
    memcpy(&event.value, thread->slot->name + sizeof event.object, sizeof event.value);
    add_instant(thread, CALL_TYPE("thread end", THREAD, OTHER), event);
    tracer.process->heap_bytes += thread->unreported_heap_bytes;
    thread->unreported_heap_bytes = 0;
    thread_leave(thread);
    thread_withdraw(thread);
}

static void arrange_for_end(struct thread *thread)
{
    static pthread_key_t key;
    static bool tried, have_key;
    /* The first thread gets here before any other exists, and while keys are low enough for
     * pthread_setspecific not to allocate. */
    if (!tried) {
        tried = true;
        have_key = pthread_key_create(&key, thread_ends) == 0;
    }
    if (have_key)
        pthread_setspecific(key, thread);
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
    if (thread->tid != tracer.pid)
        add_instant(thread, CALL_TYPE("thread start", THREAD, OTHER),
                    (struct event){.kind = EVENT_THREAD_START, .object = thread->birth});
    thread_leave(thread);
    current = thread;
}

struct thread *thread_prepare(const struct thread *creator)
{
    struct thread *thread = thread_take();
    if (thread)
        set_name(thread, creator->slot->name);
    return thread;
}

static void attach(void)
{
    current = &opaque;
    latch_held = NULL;
    if (!startup_ensure()) {
        /* Another thread may be starting the process; if so, try again later. */
        if (recording.header && !image.clock_forbidden)
            current = &detached;
        return;
    }
    struct thread *thread = thread_take();
    if (!thread)
        return;
    thread->stack_bytes = 0;
    thread->birth = 0;
    set_name(thread, tracer.process->name);
    thread_adopt(thread);
    if (thread->tid != tracer.pid)
        read_own_name(thread);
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
    if (thread || (thread = thread_new())) {
        thread->slot->in_handler = true;
        bind_to_caller(thread, interrupted->tid);
        thread->state = THREAD_IDLE;
        interrupted->for_handlers = thread;
    }
    signals_restore(mask);
    return thread;
}

/* The program has ended but for our wait for the trace: its other threads must not run on. */
static void park(void)
{
    signals_block();
    for (;;)
        futex_wait(&tracer.detour, tracer.detour, PARKED_MS);
}

NOINLINE struct thread *thread_enter_slowly(void)
{
    if (current->state == THREAD_OPAQUE)
        return NULL;
    if (tracer.detour & DETOUR_EXITING)
        park();
    thread_ensure();
    for (struct thread *thread = current; thread; thread = state_for_handler(thread)) {
        enum thread_state found = THREAD_IDLE;
        if (__atomic_compare_exchange_n(&thread->state, &found, THREAD_BUSY, false,
                                        __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST))
            return thread;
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

void thread_rename(pthread_t handle, const char *name)
{
    struct registry *threads = thread_ensure() ? registry() : NULL;
    if (!threads || current->vfork_child)
        return;
    struct thread *thread = current->handle == handle ? current : threads->all;
    while (thread && (thread->handle != handle || (thread->retired_ns && thread != current)))
        thread = thread->next;
    if (thread)
        set_name(thread, name);
}

void thread_interrupt_fast_paths(void)
{
    struct registry *threads = LOAD(&tracer.threads);
    for (struct thread *thread = threads ? threads->all : NULL; thread; thread = thread->next)
        thread->small_limit = 0;
}

void thread_after_fork(void)
{
    /* A handler of pthread_atfork may have started the child already. */
    if (!tracer.process || tracer.pid != identity_own_id(SYS(getpid))) {
        private_after_fork();
        current = &detached;
    }
    thread_ensure();
}
