/* What only the first process of a tree does. */
#pragma once

#include <stdbool.h>

/* Reads the settings and creates the recording, at `path` if that is not NULL. Says why it failed.
 */
bool root_create(const char *path);

/* Once the root is registered: completes the header and starts the watcher. */
void root_finish_start(void);

/* At the root's exit: returns when the trace is written, or when it is clear that it will not be.
 */
void root_wait_for_trace(void);
