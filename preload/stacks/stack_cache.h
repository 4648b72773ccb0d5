/* A thread's memory of the stacks that it has stored. */
#pragma once

#include "preload/thread/thread.h"

/* Adds a key that `thread->stacks` lacks. The entry's `first` is the id. */
struct cache_entry *stack_cache_add(struct thread *thread, uint64_t key, ref id);
