/* How the recording's name passes down the process tree. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* These work before libc has set `environ`. */
char *const *environment_current(void);
char *const *environment_arguments(void);

/* Adds our variable to the root's environment, without malloc and without touching the
 * old array. */
void environment_publish(const char *value);

/* A program that is executed under a seccomp filter must be told of the recording, which holds our
 * copy of the filter. These add our variable to an environment that has the library but not it, in
 * an array whose length the first gives. */
size_t environment_room_to_complete(char *const *environment);
char *const *environment_complete(char *const *environment, char **room, size_t room_count);
