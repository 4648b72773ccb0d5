/* Threads that have ended, and keep their stacks until they are joined or detached. */
#pragma once

#include "preload/thread/thread.h"

/* On an entered thread, at its end. */
void joinable_note_end(struct thread *thread);

/* After a join or a detach that succeeded. */
void joinable_note_reaped(pthread_t handle);
