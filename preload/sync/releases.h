/* Who released what: the note that the holder of a lock, a futex or the interpreter's lock leaves
 * for those who wait.
 *
 * Several may release at once, as the readers of an rwlock do, and in several processes. Nobody
 * waits for the board, and nobody reads a note that is half one holder's and half another's. */
#pragma once

#include "preload/thread/thread.h"

struct release {
    uint64_t time, ticks; /* when the hold ended, and how long it kept waiters out */
    uint64_t caller;      /* the return address that took the lock, if `stack` is 0 */
    ref stack, context;   /* where it was taken, and what was done under it */
    int32_t tid;
    ref path;
    uint32_t outlet; /* if the holder spent most of the hold waiting to write there */
    bool was_idle;   /* the holder itself only waited for another thread */
};

/* It starts zeroed. */
struct release_board {
    _Atomic uint64_t waited_since; /* there have been waiters ever since */
    _Atomic uint64_t stamp;        /* a time that is odd while a note is being written */
    struct release latest, longest;
};

/* For the first of a run of waiters. */
void releases_note_first_waiter(struct release_board *board);

/* For a board that passes to another lock. */
void releases_forget(struct release_board *board);

/* Returns the calling thread's note. The caller adds what it knows, and posts it. */
struct release releases_begin(const struct release_board *board);
void releases_post(struct release_board *board, const struct release *release);

/* Of the holds that ended during a wait, the longest. Its time is 0 if none is known. */
struct release releases_find(const struct release_board *board, uint64_t wait_start);

static inline uint64_t releases_latest_time(const struct release_board *board)
{
    return __atomic_load_n(&board->latest.time, __ATOMIC_RELAXED);
}

/* For an entered thread whose wait has ended: meanwhile, its path was that of the holders. */
void releases_lend_path(const struct release_board *board, struct thread *thread,
                        const struct event *event);

/* Gives the event of a wait its arrow from the holder. */
void releases_mark_event(const struct release *release, struct event *event);
