/* Room for the frame of the signal that stops a thread at exit. The kernel kills a process whose
 * thread has none, so the guard below a small stack is opened first. */
#pragma once

#include "preload/thread/thread.h"

/* A thread that computes may be on any of the program's coroutines, and nothing tells which. So the
 * hooks note where their stacks may be. Call these after the real call has succeeded. */
void signal_room_note_mapping(const void *start, size_t bytes, int access, int flags);
void signal_room_note_access(const void *start, size_t bytes, int access);
void signal_room_note_advice(const void *start, size_t bytes, int advice);
void signal_room_note_signal_stack(void);

/* For a new thread, which is on its own stack. */
static inline void signal_room_note_thread(struct thread *thread)
{
    thread->coroutine.ss_size = 0;
}

/* Before the calling thread changes to a context of libc's, which says where its stack is. */
void signal_room_note_context(const stack_t *stack);

/* Returns false if the program's small stacks are too many to open quickly. */
bool signal_room_make_for_coroutines(void);

/* Whether a frame could overwrite the program's data, because the thread's coroutine has a tiny
 * stack without a guard. */
bool signal_room_is_cramped(const struct thread *thread);

/* For its own stack, and for wherever it is known to be. It seldom needs a system call. */
void signal_room_make_for_thread(const struct thread *thread);
