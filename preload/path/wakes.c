#include "preload/path/wakes.h"

#include "preload/recording/clock.h"
#include "preload/thread/thread_clocks.h"

/* Calls explain a poll until the thread has computed for this long. */
enum { AWAKENING_NS = PATH_FIRST_STEP_NS };

void wake_announce(stamp_key key)
{
    struct thread *thread = current->state == THREAD_IDLE ? thread_enter() : NULL;
    if (!thread)
        return;
    uint64_t now = clock_ticks();
    trail_catch_up(thread, thread->pending_count, now);
    stamp_leave(thread, key, now, now);
    thread_leave(thread);
}

static stamp_key key_of_signal(int32_t pid)
{
    return stamp_key_of(KEY_SIGNAL, pid > 0 ? pid : 0, tracer.process->pid_namespace);
}

void wake_announce_signal(int32_t pid)
{
    if (current->state == THREAD_IDLE && tracer.process)
        wake_announce(key_of_signal(pid));
}

static bool is_own(const struct thread *thread, const struct stamp *stamp)
{
    return LOAD(&stamp->tid) == thread->tid && LOAD(&stamp->process) == tracer.process_ref;
}

/* Only a thread that is known to have slept may rely on a stamp from before its wait. */
static bool holds_for(const struct stamp *stamp, uint64_t since, bool slept)
{
    return atomic_load_explicit(&stamp->time, memory_order_acquire) >= since ||
           (slept && LOAD(&stamp->until) >= since);
}

static void name_waker(struct event *event, int32_t tid, uint64_t time)
{
    if (!event->waker) /* else it has moved 4 GB */
        event->waker = waker_make(tid, counted_since(time, event->end));
}

/* A stamp is taken once: one large write may end many waits. */
static bool take(struct thread *thread, struct event *event, const struct stamp *stamp)
{
    struct path *path = &thread->path;
    uint64_t time = LOAD(&stamp->time);
    if (is_own(thread, stamp) || !path->head)
        return false;
    name_waker(event, LOAD(&stamp->tid), time);
    if (time == path->taken)
        return true;
    path->taken = time;
    trail_replace(thread, LOAD(&stamp->path), time);
    if (event->end >= path->due)
        trail_add(thread, (struct activity){event->stack, event->call, .kind = ENTRY_WAKING},
                  event->end);
    return true;
}

bool wake_take(struct thread *thread, struct event *event, enum sleep sleep, stamp_key key)
{
    const struct stamp *stamp = sleep == SLEPT_NOT ? NULL : stamp_find(key);
    return stamp && holds_for(stamp, event->start, sleep == SLEPT) && take(thread, event, stamp);
}

/* The clock on the wall would not do, since a busy machine may keep the thread from its core. */
static NOINLINE bool has_computed_little(struct awakening *awakening, uint64_t now)
{
    uint64_t ns = awakening->slept
                      ? counted_since(awakening->running_ns, cpu_clock_ns(0, CLOCK_RUNNING))
                      : AWAKENING_NS;
    if (ns < AWAKENING_NS)
        awakening->sure_until = now + image.first_step_ticks * (AWAKENING_NS - ns) / AWAKENING_NS;
    else
        awakening->since = 0;
    return awakening->since;
}

static bool is_awakening(struct awakening *awakening, uint64_t now)
{
    return awakening->since && (now < awakening->sure_until || has_computed_little(awakening, now));
}

/* `time` is 0 if it is not known. */
static void explain_poll(struct awakening *awakening, int32_t tid, uint64_t time)
{
    struct event *poll = ring_marked_event(awakening->event);
    if (poll && poll->start == awakening->since && time <= poll->end)
        name_waker(poll, tid, time ? time : poll->end);
}

bool wake_take_for_transfer(struct thread *thread, struct event *event, enum sleep sleep,
                            stamp_key key)
{
    struct awakening *awakening = &thread->path.awakening;
    if (!awakening->since)
        return wake_take(thread, event, sleep, key);
    const struct stamp *stamp = stamp_find(key);
    if (!stamp || !holds_for(stamp, awakening->since, awakening->slept) ||
        !is_awakening(awakening, event->start) || !take(thread, event, stamp))
        return false;
    explain_poll(awakening, LOAD(&stamp->tid), LOAD(&stamp->time));
    return true;
}

bool wake_take_signal(struct thread *thread, struct event *event, enum sleep sleep)
{
    return recording.header->stamps &&
           (wake_take_for_transfer(thread, event, sleep, key_of_signal(tracer.pid)) ||
            wake_take_for_transfer(thread, event, sleep, key_of_signal(0)));
}

void wake_borrow(struct thread *thread, const struct event *event, ref path, uint64_t released)
{
    if (!path || !thread->path.head || released < event->start)
        return;
    trail_add_link(
        thread, (struct path_entry){.start = event->start, .other = path, .kind = ENTRY_BORROWED});
    trail_add_link(thread, (struct path_entry){.start = released,
                                               .stack = event->stack,
                                               .call = event->call,
                                               .kind = ENTRY_WAKING});
}

void wake_note_poll(struct thread *thread, const struct event *event, enum sleep sleep,
                    struct ring_mark mark, _Atomic uint64_t *idle_waits)
{
    struct path *path = &thread->path;
    if (sleep != SLEPT && is_awakening(&path->awakening, event->end))
        return;
    path->awakening = (struct awakening){.since = event->start,
                                         .sure_until = event->end + image.first_step_ticks,
                                         .running_ns = thread->budget.running_ns,
                                         .slept = sleep == SLEPT,
                                         .event = mark,
                                         .idle_waits = idle_waits};
    if (!path->children_since)
        path->children_since = event->start;
}

/* A child that was killed did not decide when it would end: the signal's sender did. */
static bool take_killer(struct thread *thread, struct event *event, int32_t pid, uint64_t since)
{
    const struct stamp *stamp = recording.header->stamps ? stamp_find(key_of_signal(pid)) : NULL;
    if (stamp && LOAD(&stamp->time) >= since)
        take(thread, event, stamp);
    return stamp;
}

/* The start of the wait that a child's end may explain, and how sure that is. */
static struct path_entry wait_for_child(struct thread *thread, const struct event *event,
                                        enum sleep sleep)
{
    struct path *path = &thread->path;
    const struct event *outer =
        thread->pending_count ? &thread->slot->pending[thread->pending_count - 1].event : NULL;
    if (sleep == SLEPT)
        return (struct path_entry){.start = event->start, .kind = ENTRY_AWAITED};
    if (outer && outer->kind == EVENT_WAIT) /* a handler has interrupted that wait */
        return (struct path_entry){.start = outer->start, .kind = ENTRY_REAPED};
    if (is_awakening(&path->awakening, event->start))
        return (struct path_entry){.start = path->awakening.since, .kind = ENTRY_REAPED};
    if (path->children_since)
        return (struct path_entry){.start = path->children_since, .kind = ENTRY_REAPED_LATE};
    bool is_polling = path->tried && path->sleeps_since_try == 1;
    return (struct path_entry){.start = is_polling ? path->tried : event->start,
                               .kind = ENTRY_REAPED};
}

void wake_take_child(struct thread *thread, struct event *event, enum sleep sleep,
                     struct reaped_child child)
{
    struct path *path = &thread->path;
    wake_note_input(thread);
    if (!path->head)
        return;
    struct path_entry entry = wait_for_child(thread, event, sleep);
    if (sleep == SLEPT) /* others may have ended while it waited for a core */
        path->children_since = event->start;
    if (child.was_killed && take_killer(thread, event, child.pid, entry.start))
        return;
    if (sleep == SLEPT)
        name_waker(event, child.pid, event->end);
    else if (path->awakening.since)
        explain_poll(&path->awakening, child.pid, 0);
    entry.other = child.exit;
    entry.stack = event->stack;
    entry.call = event->call;
    if (child.exit || (!child.pid && sleep == SLEPT))
        trail_add_link(thread, entry);
}

static stamp_key key_of_thread(enum key_space space, int32_t tid)
{
    return stamp_key_of(space, (uint32_t)tid, tracer.process_ref);
}

/* A thread that keeps napping, and ends after the nap in which the join began, was told to stop
 * through a variable. Its earlier naps held nobody up. */
void wake_take_thread(struct thread *thread, struct event *event, enum sleep sleep)
{
    const struct stamp *nap =
        sleep == SLEPT_NOT ? NULL : stamp_find(key_of_thread(KEY_NAP, event->joined_tid));
    const struct stamp *end = nap ? stamp_find(key_of_thread(KEY_THREAD, event->joined_tid)) : NULL;
    if (!end || event->start < LOAD(&nap->time) || event->start > LOAD(&nap->until)) {
        wake_take(thread, event, sleep, key_of_thread(KEY_THREAD, event->joined_tid));
        return;
    }
    name_waker(event, LOAD(&end->tid), LOAD(&end->time));
    wake_borrow(thread, event, LOAD(&end->path), LOAD(&end->time));
}

/* The thread goes on for a while, and whoever then has to sleep in a join has waited for it. */
void wake_end_thread(struct thread *thread)
{
    uint64_t now = clock_ticks();
    trail_catch_up(thread, 0, now);
    if (thread->path.nap_end)
        stamp_leave(thread, key_of_thread(KEY_NAP, thread->tid), thread->path.nap_start,
                    thread->path.nap_end);
    stamp_leave(thread, key_of_thread(KEY_THREAD, thread->tid), now, STAMP_OPEN);
}

void wake_end_process(struct thread *thread)
{
    if (thread->pending_count) { /* in a signal handler, perhaps */
        struct event interrupted = thread->slot->pending[0].event;
        interrupted.end = clock_ticks();
        trail_catch_up(thread, thread->pending_count, interrupted.end);
        wake_take_signal(thread, &interrupted, SLEPT);
    }
    trail_leave_to(thread, tracer.process);
}
