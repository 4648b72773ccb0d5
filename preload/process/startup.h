/* Starts recording in this process, from whichever hook or constructor comes first. */
#pragma once

#include <stdbool.h>

/* Creates or joins the recording and registers the process, or registers a forked child. Returns
 * whether the process records. Cheap once that is decided. */
bool startup_ensure(void);

/* For `libtrace attach`, which makes the recording and registers the process by itself. */
void startup_join_late(void);
void startup_adopt_settings(void);
