/* Room for the frame of the signal that stops a thread at exit. The kernel kills a process whose
 * thread has none, so the guard below a small stack is opened first. */
#pragma once

#include "preload/thread/thread.h"

/* A thread that computes may be on any of the program's coroutines, and nothing tells which. So the
 * hooks note where their stacks may be. Call these after the real call, except for the last. */
void signal_room_note_access(const void *start, size_t bytes, int access);
void signal_room_note_advice(const void *start, size_t bytes, int advice);
void signal_room_note_context(const stack_t *stack);

/* False if some small stacks of the program's have no guard, or are too many to open quickly. */
bool signal_room_knows_coroutines(void);

void signal_room_make_for_coroutines(void);

/* For its own stack, and for wherever it is in a traced call. It seldom needs a system call. */
void signal_room_make_for_thread(const struct thread *thread);
