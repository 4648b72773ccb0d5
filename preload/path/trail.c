#include "preload/path/trail.h"

#include "preload/recording/clock.h"
#include "preload/stacks/stacks.h"

/* Without any of these, a wait would pass for computing. */
enum { NEEDED = 1 << CATEGORY_IO | 1 << CATEGORY_LOCK | 1 << CATEGORY_WAIT };

static uint64_t step_at(uint64_t time)
{
    return path_step_ticks(counted_since(recording.header->first_clock.ticks, time),
                           image.first_step_ticks);
}

static uint64_t step_end_after(uint64_t time)
{
    return (time | (step_at(time) - 1)) + 1;
}

/* So that a process which is killed has a path too. */
static void publish(const struct thread *thread)
{
    if (thread->tid != tracer.pid || LOAD(&tracer.process->ending) != RECORDED_ALIVE)
        return;
    PUBLISH(&tracer.process->path, thread->path.head);
    STORE(&tracer.process->path_until, thread->path.due);
}

static void push(struct thread *thread, struct path_entry entry)
{
    ref where;
    struct path_entry *added = recording_allocate(sizeof *added, &where);
    if (!added) {
        recording.header->path_lost = true;
        return;
    }
    entry.previous = thread->path.head;
    entry.process = tracer.process_ref;
    entry.tid = thread->tid;
    *added = entry;
    thread->path.head = where;
}

/* A thread that has made no call yet is known by the function that it was started with. */
static ref own_stack(struct thread *thread)
{
    if (!thread->path.stack && thread->birth)
        thread->path.stack = stacks_of_address(thread, (uintptr_t)thread->routine + 1);
    return thread->path.stack;
}

NOINLINE void trail_add(struct thread *thread, struct activity activity, uint64_t now)
{
    struct path *path = &thread->path;
    const struct activity *latest = &path->latest;
    if (!latest->is_set || latest->kind != activity.kind || latest->stack != activity.stack ||
        latest->call != activity.call)
        /* A step's end stands for half a step on each side. */
        push(thread,
             (struct path_entry){.start = path->due - step_at(path->due) / 2,
                                 .stack = activity.call ? activity.stack : own_stack(thread),
                                 .call = activity.call,
                                 .kind = activity.kind});
    path->latest = activity;
    path->latest.is_set = true;
    path->due = step_end_after(now);
    publish(thread);
}

NOINLINE void trail_add_time_outside(struct thread *thread, uint32_t level, uint64_t now)
{
    const struct event *outer = level ? &thread->slot->pending[level - 1].event : NULL;
    if (!outer) {
        trail_add(thread, (struct activity){.kind = ENTRY_COMPUTING}, now);
        return;
    }
    if (outer->start >= thread->path.due)
        trail_add(thread, (struct activity){.kind = ENTRY_COMPUTING}, outer->start);
    uint8_t kind = outer->kind == EVENT_WAIT ? ENTRY_ASLEEP : ENTRY_CALL;
    if (now >= thread->path.due)
        trail_add(thread, (struct activity){outer->stack, outer->call, .kind = kind}, now);
}

bool trail_has_step_since(const struct thread *thread, uint64_t time)
{
    return step_end_after(time) < thread->path.due;
}

void trail_add_link(struct thread *thread, struct path_entry entry)
{
    push(thread, entry);
    thread->path.latest.is_set = false;
    publish(thread);
}

void trail_replace(struct thread *thread, ref head, uint64_t time)
{
    struct path *path = &thread->path;
    path->latest.is_set &= head == path->head;
    path->head = head;
    path->due = step_end_after(time);
    publish(thread);
}

void trail_hand_down(struct thread *creator, struct thread *created)
{
    trail_catch_up(creator, creator->pending_count, created->budget.created);
    created->path = (struct path){.due = creator->path.due, .head = creator->path.head};
}

/* The loader's work counts for the new program. */
static void start_image(struct thread *thread)
{
    image.first_step_ticks = (uint64_t)(PATH_FIRST_STEP_NS / clock_tick_ns);
    push(thread, (struct path_entry){.start = tracer.process->start, .kind = ENTRY_IMAGE});
    thread->path.latest = (struct activity){.kind = ENTRY_COMPUTING, .is_set = true};
    thread->path.due = step_end_after(tracer.process->start);
}

void trail_start_thread(struct thread *thread)
{
    struct path *path = &thread->path;
    uint64_t start = tracer.process->start;
    if (!thread->birth) {
        *path = (struct path){.head = LOAD(&tracer.process->path)};
        if (!path->head && (image.categories & NEEDED) == NEEDED)
            start_image(thread);
        else if (thread->tid == tracer.pid) /* it was forked */
            path->due = step_end_after(start - tracer.fork_ticks);
        else /* libc has started it behind our back */
            path->due = step_end_after(clock_ticks());
    }
    if (!path->head) {
        trail_forget(thread);
        return;
    }
    if (thread->tid == tracer.pid && start >= path->due)
        trail_add(thread, (struct activity){.kind = ENTRY_WAKING}, start);
    publish(thread);
}

void trail_leave_to(struct thread *thread, struct recorded_process *process)
{
    if (!thread->path.head)
        return;
    trail_catch_up(thread, thread->pending_count, clock_ticks());
    PUBLISH(&process->path, thread->path.head);
    STORE(&process->path_until, thread->path.due);
}
