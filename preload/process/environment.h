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

/* Finds the recording that the nearest traced ancestor has mapped. */
bool environment_search_ancestors(char *path, size_t capacity);
