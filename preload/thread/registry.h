/* The states of this process's threads.
 *
 * A state is never freed. It is retired when its thread starts to end, but the thread may still run
 * destructors, so it passes to another only once the kernel says that its own is gone. */
#pragma once

#include "preload/thread/thread.h"

/* Returns a state for a thread, new or used, or NULL. */
struct thread *registry_take(void);

/* For a state whose thread is ending, or could not be created. */
void registry_retire(struct thread *thread);

/* Returns a new state that no list holds, or NULL. */
struct thread *registry_new_state(void);

/* The start of the list, through `next`, of every state that registry_take has given out. It can
 * be walked at any time. */
struct thread *registry_all(void);

/* Makes every thread of the process notice a new scope at its next allocation. */
void registry_close_fast_paths(void);
