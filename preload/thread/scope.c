/* A thread catches up with a start, a stop, a pause or a discard. */
#include <string.h>

#include "preload/recording/clock.h"
#include "preload/thread/thread.h"

/* Calls that were discarded count as if recording had been paused. */
static void discard_calls(struct thread_time *time)
{
    memset(time->calls, 0, sizeof time->calls);
    time->paused_ticks = time->earlier.life_ticks;
    time->paused_since = time->start;
}

/* Old rows stay in the file, and readers pass them over by their generation. */
static void start_generation(struct thread *thread, uint16_t generation)
{
    struct slot *slot = thread->slot;
    cache_reset(&thread->stacks);
    cache_reset(&thread->rows);
    slot->discarded_allocations = slot->allocations + slot->small_allocations;
    slot->discarded_bytes = slot->allocated_bytes + slot->small_bytes;
    memset(slot->size_classes, 0, sizeof slot->size_classes);
    slot->other_heap.now = slot->other_heap.at_peak = (struct heap_counts){0};
    slot->other_heap.head.generation = slot->generation = generation;
    thread->reported_heap_bytes = thread->unreported_heap_bytes = 0;
    if (thread->budget.time && !thread->budget.time->end)
        discard_calls(thread->budget.time);

    struct recorded_process *process = tracer.process;
    if (atomic_exchange(&process->generation, generation) != generation) {
        process->heap_bytes = 0;
        process->heap_peak_bytes = 0;
        process->heap_stamp.epoch++;
    }
}

/* The fast paths do not look whether the thread is muted, so they must close. */
static void settle_muting(struct thread *thread)
{
    thread->muted = thread->scope.paused || thread->pauses ? ~0u : 0;
    thread->small_limit = thread->plain_limit = thread->heap_clock.uses_left = 0;
    struct thread_time *time = thread->budget.time;
    if (!time || time->end || !thread->muted == !time->paused_since)
        return;
    if (thread->muted)
        time->paused_since = clock_ticks();
    else
        thread_time_end_pause(time, clock_ticks());
}

void thread_change_pauses(struct thread *thread, int change)
{
    thread->pauses += change;
    tracer_set_flag(PAUSED_A_THREAD);
    settle_muting(thread);
}

COLD void thread_change_scope(struct thread *thread)
{
    union scope scope = recording_scope(recording.header);
    if (image.is_attached && image.attachment != recording.header->attachment) {
        tracer_detach(); /* the watcher could not come to do it */
        thread->muted = ~0u;
        return;
    }
    if (scope.generation != thread->scope.generation)
        start_generation(thread, scope.generation);
    thread->scope = scope;
    thread->has_seen_tag |= scope.tag != 0;
    settle_muting(thread);
}
