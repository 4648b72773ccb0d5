/* How the recording's name passes down the process tree. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "preload/format/records.h"

/* These work before libc has set `environ`. */
char *const *environment_current(void);
char *const *environment_arguments(void);

/* Adds our variable to the root's environment, without malloc and without touching the
 * old array. */
void environment_publish(const char *value);

/* Notes in a process's record whether the environment of the program that it is about to run
 * preloads us. `process` may be NULL, and the environment may be a bad pointer. */
void environment_note_preload(struct recorded_process *process, char *const *environment);

/* A program that is executed under a seccomp filter must be told of the recording, which holds our
 * copy of the filter. So must one that a constructor executes before our variable is published.
 * These add it to an environment that has the library but not it, in an array whose length the
 * first gives. */
size_t environment_room_to_complete(char *const *environment);
char *const *environment_complete(char *const *environment, char **room, size_t room_count);
