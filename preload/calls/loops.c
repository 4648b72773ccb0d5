#include "preload/calls/loops.h"

#include "preload/recording/clock.h"
#include "preload/thread/rows.h"
#include "preload/thread/thread_clocks.h"
#include <limits.h>
#include <string.h>

enum {
    /* A poll that has been reached less often is a step of another loop's turn. */
    MIN_LOOP_CALLS = 8,
    CLOCK_GAP_NS = 2000000, /* between readings of the thread's clock */
    FREE_STALLS = 256,      /* of a process; after those, only the longest so far is kept */
};

/* All the time for which the thread's calls are known to have kept it off the core. */
static uint64_t blocked_ns(const struct budget *budget)
{
    uint64_t off_ns = 0;
    for (int kind = 0; budget->time && kind < BLOCKINGS; kind++)
        off_ns += budget->time->calls[kind].off_ns;
    return off_ns;
}

static const struct stack_record *whole_stack(ref id)
{
    const struct stack_record *record = recording_find(id & ~STACK_UNHASHED, sizeof *record);
    return record && !record->truncated &&
                   recording_find(id & ~STACK_UNHASHED,
                                  sizeof *record + record->depth * sizeof *record->frames)
               ? record
               : NULL;
}

/* How many outer frames two stacks share. UINT_MAX if none, since one of them was then cut short or
 * is of another context, and says nothing about the other. */
static unsigned likeness(ref first, ref second)
{
    const struct stack_record *a = whole_stack(first), *b = whole_stack(second);
    unsigned shared = 0;
    for (unsigned i = a ? a->depth : 0, j = b ? b->depth : 0;
         i-- && j-- && a->frames[i] == b->frames[j];)
        shared++;
    return shared ? shared : UINT_MAX;
}

static ref least_like(ref stack, ref first, ref second)
{
    return first != second && likeness(stack, second) < likeness(stack, first) ? second : first;
}

static void halve_marks(struct loop *loop)
{
    for (size_t i = 0; i < STALL_MARKS / 2; i++) {
        struct stall_mark dropped = loop->marks[2 * i], kept = loop->marks[2 * i + 1];
        ref before = i ? loop->marks[i - 1].stack : 0;
        kept.outlier =
            least_like(before, least_like(before, dropped.outlier, dropped.stack), kept.outlier);
        loop->marks[i] = kept;
    }
    loop->mark_count /= 2;
    loop->mark_ns *= 2;
}

void loop_mark(struct loop *loop, ref stack, uint32_t call)
{
    if (loop->mark_count)
        loop->outlier = least_like(loop->marks[loop->mark_count - 1].stack, loop->outlier, stack);
    while (loop->unmarked_ns >= loop->mark_ns) {
        loop->unmarked_ns -= loop->mark_ns;
        loop->marks[loop->mark_count++] = (struct stall_mark){stack, call, loop->outlier};
        loop->outlier = 0;
        if (loop->mark_count == STALL_MARKS)
            halve_marks(loop);
    }
}

static bool has_room_for_stall(uint64_t ns)
{
    bool is_longest = ns > tracer.longest_stall_ns;
    raise_atomically(&tracer.longest_stall_ns, ns);
    return is_longest || (tracer.stalls < FREE_STALLS && ++tracer.stalls);
}

/* Returns false if the turn was long only because the thread waited for a core. */
static COLD bool note_stall(struct thread *thread, uint64_t end, bool is_established)
{
    const struct loop *loop = &thread->loop;
    uint64_t running_ns = counted_since(loop->running_ns, cpu_clock_ns(0, CLOCK_RUNNING));
    uint64_t off_ns = blocked_ns(&thread->budget) - loop->off_ns;
    if (running_ns + off_ns < STALL_NS)
        return false;
    ref where;
    struct recorded_stall *stall = is_established && has_room_for_stall(running_ns + off_ns)
                                       ? recording_allocate(sizeof *stall, &where)
                                       : NULL;
    if (!stall)
        return true;
    *stall = (struct recorded_stall){.loop_row = loop->row,
                                     .tid = thread->tid,
                                     .mark_count = loop->mark_count,
                                     .start = loop->left,
                                     .end = end,
                                     .running_ns = running_ns,
                                     .off_ns = off_ns,
                                     .runnable_before_ns = loop->runnable_ns,
                                     .mark_ns = loop->mark_ns};
    memcpy(stall->marks, loop->marks, loop->mark_count * sizeof *loop->marks);
    recording_link(&tracer.process->stalls, &stall->next, where);
    thread->budget.time->open_stall = where;
    return true;
}

static void end_turn(struct thread *thread, uint64_t end)
{
    struct loop_row *row = recording_at(thread->loop.row);
    bool shared = row->head.sharing != ROW_OF_THREAD;
    uint64_t ticks = counted_since(thread->loop.left, end);
    if (LIKELY(ticks < STALL_NS / SLOW_NS * recording.slow_ticks)) {
        row_add(shared, &row->short_turns, 1);
        row_add(shared, &row->short_ticks, ticks);
    } else if (note_stall(thread, end, row->short_turns >= MIN_LOOP_CALLS)) {
        row_add(shared, &row->long_turns, 1);
    }
}

static void describe(struct row *row, const void *event)
{
    ((struct loop_row *)row)->call = ((const struct event *)event)->call;
}

static ref row_of(struct thread *thread, const struct event *event)
{
    struct row_wish wish = {.key = row_key(ROW_LOOP, thread->scope.tag, event->stack, 0),
                            .stack = event->stack,
                            .kind = ROW_LOOP,
                            .tag = thread->scope.tag,
                            .flags = WISH_IN_PROCESS,
                            .describe = describe,
                            .facts = event};
    ref own = rows_own(thread, wish.key);
    return own ? own : rows_get(thread, &wish);
}

/* Returns false if the thread is still in a turn of the loop that it had. */
static bool change_loop(struct thread *thread, const struct call *call)
{
    struct loop *loop = &thread->loop;
    ref where = row_of(thread, &call->event);
    if (!where)
        return false;
    struct loop_row *row = recording_at(where);
    const struct loop_row *old = loop->left ? recording_at(loop->row) : NULL;
    row_add(row->head.sharing != ROW_OF_THREAD, &row->entries, 1);
    if (old && old->short_turns >= MIN_LOOP_CALLS && row->entries < MIN_LOOP_CALLS)
        return false;
    if (old)
        end_turn(thread, call->event.start);
    loop->stack = call->event.stack;
    loop->row = where;
    return true;
}

void loop_arrive(struct thread *thread, const struct call *call)
{
    struct loop *loop = &thread->loop;
    if (!thread->budget.time || call->level)
        return;
    if (UNLIKELY(loop->scope != thread->scope.all)) { /* recording was paused in between */
        loop->scope = thread->scope.all;
        loop->row = loop->left = 0;
    }
    if (UNLIKELY(!loop->row || loop->stack != call->event.stack)) {
        if (!change_loop(thread, call))
            return;
    } else if (loop->left) {
        end_turn(thread, call->event.start);
    }
    loop->left = 0;
}

void loop_leave(struct thread *thread, const struct call *call)
{
    struct loop *loop = &thread->loop;
    if (!loop->row || loop->stack != call->event.stack)
        return;
    if (ticks_to_ns(call->event.end - loop->running_read) >= CLOCK_GAP_NS) {
        loop->running_ns = cpu_clock_ns(0, CLOCK_RUNNING);
        loop->running_read = call->event.end;
    }
    loop->off_ns = blocked_ns(&thread->budget);
    loop->runnable_ns = LOAD(&thread->budget.time->runnable_ns);
    loop->mark_ns = STALL_NS / STALL_MARKS;
    loop->unmarked_ns = loop->mark_count = loop->outlier = 0;
    loop->left = call->event.end;
}
