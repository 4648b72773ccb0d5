#include "preload/thread/registry.h"

#include <errno.h>

#include "preload/recording/clock.h"
#include "unwind/unwind.h"

enum { REUSE_ATTEMPTS = 3, CONFINED_REUSE_NS = 1000000000 };

struct registry {
    struct thread *_Atomic all; /* first, for the scan */
    latch lock;
    struct thread *oldest_retired, *newest_retired;
    uint32_t count;
};

static struct registry *registry(void)
{
    return private_get(&tracer.threads, sizeof(struct registry));
}

struct thread *registry_new_state(void)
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
    thread->ring = (struct ring_writer){
        .process = tracer.process_ref, .slot = slot_ref, .writing = &slot->writing};
    thread->lottery = thread->random = key_mix(clock_ticks(), slot_ref);
    cache_reset(&thread->stacks);
    cache_reset(&thread->rows);
    slot->other_heap.head = (struct row){.stack = REF_OTHER, .owner = slot_ref, .kind = ROW_HEAP};
    slot->rows = slot_ref + offsetof(struct slot, other_heap) / REF_BYTES;
    recording_link(&tracer.process->slots, &slot->next, slot_ref);
    return thread;
}

static void queue_retired(struct registry *threads, struct thread *thread)
{
    thread->next_retired = NULL;
    thread->argument = thread->signal_stack = NULL;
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
        return thread->retired_ns && clock_boottime_ns() - thread->retired_ns > CONFINED_REUSE_NS;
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

struct thread *registry_take(void)
{
    struct registry *threads = registry();
    if (!threads || !tracer_take_latch(&threads->lock))
        return NULL;
    struct thread *thread = take_retired(threads);
    if (!thread && (thread = registry_new_state())) {
        uint32_t count = ++threads->count;
        if (!(count & (count - 1))) /* a power of two */
            retire_the_forgotten(threads);
        thread->next = threads->all;
        threads->all = thread;
    }
    latch_drop(&threads->lock);
    return thread;
}

void registry_retire(struct thread *thread)
{
    struct registry *threads = registry();
    if (thread->retired_ns || !tracer_take_latch(&threads->lock))
        return;
    thread->retired_ns = clock_boottime_ns();
    queue_retired(threads, thread);
    latch_drop(&threads->lock);
}

struct thread *registry_all(void)
{
    struct registry *threads = LOAD(&tracer.threads);
    return threads ? threads->all : NULL;
}

void registry_close_fast_paths(void)
{
    for (struct thread *thread = registry_all(); thread; thread = thread->next)
        thread->small_limit = 0;
}
