/* What a thread does while it holds locks, which tells a waiter why it waited. */
#pragma once

#include "preload/thread/thread.h"

/* For a thread that holds locks, and is about to make a call from this stack. */
void under_lock_note_call(struct thread *thread, ref stack);

/* Gives each held lock that has no stack the one frame that took it. */
void under_lock_name_takers(struct thread *thread);
