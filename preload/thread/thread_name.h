/* The names of threads. The first thread's is the process's too. */
#pragma once

#include "preload/thread/thread.h"

void thread_name_set(struct thread *thread, const char *name);

/* Asks the kernel for the calling thread's. */
void thread_name_read(struct thread *thread);

/* Call when the program has named a thread. */
void thread_name_given(pthread_t handle, const char *name);
