#include "preload/calls/budget.h"

#include <string.h>
#include <sys/resource.h>

#include "preload/calls/loops.h"
#include "preload/calls/sampler.h"
#include "preload/format/text.h"
#include "preload/process/identity.h"
#include "preload/process/usage.h"
#include "preload/recording/clock.h"
#include "preload/thread/registry.h"
#include "preload/thread/thread_clocks.h"

/* Only /proc tells how much of a sleep was a wait for a core. Less is not worth the look. */
enum { SHORT_SLEEP_NS = 3000000 };

static bool read_schedstat(const struct thread *thread, struct schedstat *stat)
{
    char path[48], line[80];
    struct text text = text_in(path, sizeof path);
    if (thread->tid == tracer.pid) {
        text_add(&text, "/proc/self");
    } else if (thread == current) {
        text_add(&text, "/proc/thread-self");
    } else if (tracer.process->outer_pid == tracer.pid) { /* else /proc knows other numbers */
        text_add(&text, "/proc/self/task/");
        text_add_number(&text, thread->tid, 10, 1);
    } else {
        return false;
    }
    text_add(&text, "/schedstat");
    sys_read_file(path, line, sizeof line);
    return schedstat_parse(line, stat);
}

/* ---- The start ---- */

static void retire_earlier_thread(struct thread_time *time, uint64_t now)
{
    if (!time->end)
        time->end = now;
    thread_time_end_pause(time, time->end);
    time->earlier.life_ticks += counted_since(time->start, time->end);
    time->earlier.running_ns += counted_since(time->start_running_ns, time->running_ns);
    time->earlier.runnable_ns += thread_time_runnable_ns(time);
    time->running_ns = time->runnable_ns = time->start_running_ns = time->start_runnable_ns = 0;
    time->preempted_ns = 0;
}

static struct thread_time *record_for(struct thread *thread, uint64_t start)
{
    struct thread_time *time = thread->budget.time;
    ref where = 0;
    if (time && LOAD(&tracer.thread_times) >= MAX_THREAD_TIMES)
        retire_earlier_thread(time, start);
    else if (!(time = recording_allocate(sizeof *time, &where)))
        return NULL;
    time->slot = thread->slot_ref;
    time->tid = thread->tid;
    time->threads++;
    time->start = start;
    time->end = 0;
    time->paused_since = thread->muted ? start : 0;
    if (where) {
        tracer.thread_times++;
        recording_link(&tracer.process->thread_times, &time->next, where);
    }
    return time;
}

/* A process that has not slept since the tree made it has spent the rest of that time waiting for
 * a core. Knowing so spares each short child a look into /proc. */
static bool infer_earlier_wait(uint64_t running_ns, uint64_t *runnable_ns)
{
    enum { RECENT_PROCESSES = 8 };
    const struct recorded_process *earlier = identity_before_exec(RECENT_PROCESSES);
    if (!earlier || earlier->origin == ORIGIN_IMAGE)
        return false;
    const struct thread_time *time = recording_find(earlier->thread_times, sizeof *time);
    uint64_t whole_ns = ticks_to_ns(counted_since(earlier->start, clock_ticks()));
    *runnable_ns = (time ? time->start_runnable_ns : 0) +
                   counted_since(counted_since(earlier->start_cpu_ns, running_ns), whole_ns);
    return true;
}

/* For a thread that had a life before we saw it. A forked child's is too short to matter, but for
 * its first wait for a core, which its parent's clock tells. */
static void read_start(struct thread *thread, struct thread_time *time)
{
    struct budget *budget = &thread->budget;
    struct rusage usage = {0};
    struct schedstat stat;
    if (thread->tid == tracer.pid && tracer.process->origin == ORIGIN_FORK) {
        budget->running_ns = tracer.process->start_cpu_ns;
        time->start_runnable_ns = ticks_to_ns(tracer.fork_ticks);
    } else {
        SYS(getrusage, RUSAGE_THREAD, &usage);
        budget->running_ns = cpu_clock_ns(0, CLOCK_RUNNING);
        bool is_inferred = thread->tid == tracer.pid && !usage.ru_nvcsw &&
                           infer_earlier_wait(budget->running_ns, &time->start_runnable_ns);
        if (!is_inferred && usage_may_open() && read_schedstat(thread, &stat))
            time->start_runnable_ns = stat.runnable_ns;
    }
    budget->sleeps = usage.ru_nvcsw;
    budget->preemptions = usage.ru_nivcsw;
    time->running_ns = time->start_running_ns = budget->running_ns;
}

/* The watcher of an attach has made a record, without a slot, for each thread that it found. */
static COLD bool take_over_record(struct thread *thread)
{
    struct thread_time *time = recording_find(tracer.process->thread_times, sizeof *time);
    while (time && (time->slot || time->end || time->tid != thread->tid))
        time = recording_find(time->next, sizeof *time);
    if (!time)
        return false;
    time->slot = thread->slot_ref;
    time->paused_since = thread->muted ? time->start : 0;
    thread->budget = (struct budget){.time = time, .wall_ns = clock_boottime_ns()};
    struct rusage usage = {0};
    SYS(getrusage, RUSAGE_THREAD, &usage);
    thread->budget.sleeps = usage.ru_nvcsw;
    thread->budget.preemptions = usage.ru_nivcsw;
    thread->budget.running_ns = cpu_clock_ns(0, CLOCK_RUNNING);
    return true;
}

void budget_start(struct thread *thread)
{
    if (image.is_attached && !thread->budget.created && take_over_record(thread))
        return;
    uint64_t now = clock_ticks(), created = thread->budget.created;
    uint64_t start = created ? created : thread->tid == tracer.pid ? tracer.process->start : now;
    struct thread_time *time = record_for(thread, start);
    thread->budget = (struct budget){.time = time, .wall_ns = clock_boottime_ns()};
    if (time && created)
        time->preempted_ns = (int64_t)ticks_to_ns(counted_since(created, now));
    else if (time)
        read_start(thread, time);
}

/* ---- Readings ---- */

/* Since the reading before. */
struct stretch {
    uint64_t sleeps;
    int64_t off_ns;
};

/* The usage's times are those of the thread's latest tick or switch: fresh if it has just woken. */
static struct stretch take_reading(struct budget *budget, bool is_last)
{
    struct rusage usage;
    if (SYS(getrusage, RUSAGE_THREAD, &usage) < 0)
        return (struct stretch){0};
    struct stretch stretch = {.sleeps = counted_since(budget->sleeps, usage.ru_nvcsw)};
    if (!stretch.sleeps && !is_last && usage.ru_nivcsw == budget->preemptions)
        return stretch;
    uint64_t running_ns = stretch.sleeps && !is_last ? 0 : cpu_clock_ns(0, CLOCK_RUNNING);
    if (!running_ns)
        running_ns = usage_cpu_ns(&usage);
    uint64_t wall_ns = clock_boottime_ns();
    stretch.off_ns = (int64_t)(wall_ns - budget->wall_ns - (running_ns - budget->running_ns));
    if (!stretch.sleeps && usage.ru_nvcsw + usage.ru_nivcsw) /* gVisor counts no switch at all */
        budget->time->preempted_ns += stretch.off_ns;
    raise_atomically(&budget->time->running_ns, running_ns);
    budget->wall_ns = wall_ns;
    budget->running_ns = running_ns;
    budget->sleeps = usage.ru_nvcsw;
    budget->preemptions = usage.ru_nivcsw;
    return stretch;
}

/* A call within another, as in a handler that interrupted it, also reads the outer one's sleep.
 * What it cannot have slept itself is kept for that one. */
static struct stretch stretch_of(struct budget *budget, const struct call *call, uint64_t own_ns)
{
    struct stretch stretch = take_reading(budget, false);
    if (call->level) {
        if (stretch.sleeps && stretch.off_ns > (int64_t)own_ns)
            budget->outer_off_ns += stretch.off_ns - (int64_t)own_ns;
    } else if (budget->outer_off_ns) {
        stretch = (struct stretch){1, budget->outer_off_ns + (stretch.sleeps ? stretch.off_ns : 0)};
        budget->outer_off_ns = 0;
    }
    return stretch;
}

NOINLINE void budget_note_call(struct thread *thread, struct call *call)
{
    if (image.is_attached && call->event.start < tracer.process->start) /* in the attach before */
        call->event.start = tracer.process->start;
    struct thread_time *time = thread->budget.time;
    if (!time || LOAD(&tracer.detour) & DETOUR_SHARED_TLS)
        return;
    struct blocked_calls *calls = &time->calls[blocking_of(call->category)];
    uint64_t own_ns = ticks_to_ns(call_ticks(call));
    if (own_ns < MEASURED_CALL_NS) {
        calls->brief_ticks += call_ticks(call);
    } else {
        struct stretch stretch = stretch_of(&thread->budget, call, own_ns);
        uint64_t off_ns = stretch.off_ns < 0 ? 0 : stretch.off_ns;
        off_ns = off_ns < own_ns ? off_ns : own_ns;
        if (stretch.sleeps) {
            calls->sleeps++;
            calls->off_ns += call->off_ns = off_ns;
        } else {
            call->preempted_ns = off_ns;
            own_ns -= off_ns;
        }
        sampler_keep_handler();
    }
    loop_note_activity(&thread->loop, call->event.stack, call->event.call, own_ns);
}

/* ---- The end ---- */

static void read_end(const struct thread *thread, bool may_open)
{
    struct thread_time *time = thread->budget.time;
    struct schedstat stat;
    if (thread != current)
        raise_atomically(&time->running_ns, cpu_clock_ns(thread->tid, CLOCK_RUNNING));
    if (may_open && read_schedstat(thread, &stat)) {
        struct recorded_stall *stall = recording_find(time->open_stall, sizeof *stall);
        thread_time_note(time, stall, stat);
    } else if (may_open && thread == current) {
        tracer_set_flag(NO_SCHEDSTAT);
    }
}

void budget_end(struct thread *thread)
{
    struct thread_time *time = thread->budget.time;
    if (!time)
        return;
    take_reading(&thread->budget, true);
    memcpy(time->name, thread->slot->name, sizeof time->name);
    time->given_name = thread->slot->given_name;
    time->end = clock_ticks();
}

/* The part of its life in which the thread is not known to have run, or to have been preempted. */
static int64_t unexplained_ns(const struct thread_time *time)
{
    uint64_t life_ns = ticks_to_ns(counted_since(time->start, clock_ticks()));
    return (int64_t)(life_ns - counted_since(time->start_running_ns, time->running_ns)) -
           time->preempted_ns;
}

void budget_note_end(void)
{
    for (struct thread *thread = registry_all(); thread; thread = thread->next) {
        if (!thread->tid || !thread->budget.time || thread->budget.time->end)
            continue;
        if (thread == current)
            take_reading(&thread->budget, true);
        read_end(thread, usage_may_open() && unexplained_ns(thread->budget.time) >= SHORT_SLEEP_NS);
    }
}
