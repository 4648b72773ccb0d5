#include "preload/sync/releases.h"

#include "preload/path/wakes.h"
#include "preload/recording/clock.h"

enum { READINGS = 64 };

void releases_note_first_waiter(struct release_board *board)
{
    STORE(&board->waited_since, clock_ticks());
}

/* Returns the stamp to end with, or 0 if another holder is writing at this very moment. One that
 * takes milliseconds has been killed, or has jumped out of a signal handler. */
static uint64_t claim(struct release_board *board, uint64_t now)
{
    uint64_t old = LOAD(&board->stamp), own = (now > old ? now + 1 : old + 2) | 1;
    if (old % 2 && counted_since(old, now) < recording.slow_ticks)
        return 0;
    return atomic_compare_exchange_strong(&board->stamp, &old, own) ? own + 1 : 0;
}

void releases_forget(struct release_board *board)
{
    uint64_t done = claim(board, clock_ticks());
    if (!done)
        return;
    board->latest = board->longest = (struct release){0};
    PUBLISH(&board->stamp, done);
}

struct release releases_begin(const struct release_board *board)
{
    uint64_t now = clock_ticks(), since = LOAD(&board->waited_since);
    uint64_t latest = releases_latest_time(board);
    struct thread *thread =
        now >= current->path.due && current->state == THREAD_IDLE ? thread_enter() : NULL;
    if (thread) {
        trail_catch_up(thread, thread->pending_count, now);
        thread_leave(thread);
    }
    struct release release = {.time = now,
                              .ticks = counted_since(since > latest ? since : latest, now),
                              .tid = current->tid,
                              .path = current->path.head};
    struct blocked_writes *writes = &current->path.blocked_writes;
    if (writes->ticks) {
        release.outlet = writes->ticks >= release.ticks / 2 ? writes->outlet : 0;
        writes->ticks = 0;
    }
    return release;
}

/* The longest gives way once its waiters have been served, or it is old for its length. */
void releases_post(struct release_board *board, const struct release *release)
{
    uint64_t done = claim(board, release->time);
    if (!done)
        return;
    const struct release *longest = &board->longest;
    board->latest = *release;
    if (release->ticks >= longest->ticks || longest->time < LOAD(&board->waited_since) ||
        counted_since(longest->time, release->time) > 2 * longest->ticks)
        board->longest = *release;
    PUBLISH(&board->stamp, done);
}

struct release releases_find(const struct release_board *board, uint64_t wait_start)
{
    for (int left = READINGS; left; left--) {
        uint64_t stamp = atomic_load_explicit(&board->stamp, memory_order_acquire);
        struct release found = board->longest.time >= wait_start ? board->longest : board->latest;
        atomic_thread_fence(memory_order_acquire);
        if (stamp % 2 == 0 && stamp == LOAD(&board->stamp))
            return found.time >= wait_start || found.time >= LOAD(&board->waited_since)
                       ? found
                       : (struct release){0};
    }
    return (struct release){0};
}

/* The latest holder's path has its own wait for the holders before it. */
void releases_lend_path(const struct release_board *board, struct thread *thread,
                        const struct event *event)
{
    if (trail_has_step_since(thread, event->start))
        wake_borrow(thread, event, __atomic_load_n(&board->latest.path, __ATOMIC_RELAXED),
                    releases_latest_time(board));
}

void releases_mark_event(const struct release *release, struct event *event)
{
    uint64_t ticks = release->time ? counted_since(release->time, event->end) : 0;
    event->ticks_since_release = ticks < UINT32_MAX ? ticks : UINT32_MAX;
    event->holder_stack = release->stack;
    if (release->tid > 0)
        event->holder_tid = release->tid;
}
