/* Threads that stay awake for calls that achieve nothing: polls with no I/O after them, and calls
 * that keep failing. Each function is for an entered thread, whose call has stopped. */
#pragma once

#include "preload/calls/call.h"

static inline void spins_start_thread(struct thread *thread)
{
    thread->spinner = (struct spinner){0};
}

/* All that a useful call pays. `action` is one of I/O, or ACTION_OTHER. */
static ALWAYS_INLINE void spins_note_success(const struct call *call, enum action action)
{
    call->thread->spinner.succeeded.by_action[action] = true;
}

void spins_note_poll(const struct call *call, bool has_events);

/* Also for a call that found nothing, such as a read at the end of a file. `object` tells what it
 * was about, so that a search through many is not taken for a retry. */
void spins_note_failure(const struct call *call, uint64_t object);
