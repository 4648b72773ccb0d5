/* The start and the end of a thread's recording. Each tracker has its turn in both. */
#pragma once

#include "preload/thread/thread.h"

/* Returns the state for a thread that the caller is about to create, or NULL. That thread passes it
 * to thread_start, or the caller to registry_retire. */
struct thread *thread_prepare(const struct thread *creator);
void thread_start(struct thread *thread);

/* Starts to record the calling thread, which is already running, and its process if need be. */
void thread_adopt(void);

/* In a child that we saw being forked. */
void thread_after_fork(void);
