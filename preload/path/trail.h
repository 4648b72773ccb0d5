/* Adds to a thread's own path, which format/path.h describes. The thread must have been entered. */
#pragma once

#include "preload/thread/thread.h"

/* For the creator of a thread, with the new one's state. */
void trail_hand_down(struct thread *creator, struct thread *created);

/* For a thread's own state: it keeps what its creator handed down, or starts from its process. */
void trail_start_thread(struct thread *thread);

/* For a state that keeps no path. */
static inline void trail_forget(struct thread *thread)
{
    thread->path = (struct path){.due = UINT64_MAX};
}

/* The thread has been doing this up to `now`. Call it only if `now` has reached `path.due`. */
void trail_add(struct thread *thread, struct activity activity, uint64_t now);

/* The same for what it did outside any call, or in the innermost of its first `level` pending ones.
 */
void trail_add_time_outside(struct thread *thread, uint32_t level, uint64_t now);

static ALWAYS_INLINE void trail_catch_up(struct thread *thread, uint32_t level, uint64_t now)
{
    if (UNLIKELY(now >= thread->path.due))
        trail_add_time_outside(thread, level, now);
}

/* Whether a step has ended between that time and the thread's latest call. */
bool trail_has_step_since(const struct thread *thread, uint64_t time);

/* Adds an entry that leads to another path. It needs only `kind`, `start`, `other` and its call. */
void trail_add_link(struct thread *thread, struct path_entry entry);

/* Replaces the path by one that is whole up to `time`. */
void trail_replace(struct thread *thread, ref head, uint64_t time);

/* Makes the thread's path, as it is now, that of a process which it starts, ends or replaces. */
void trail_leave_to(struct thread *thread, struct recorded_process *process);
