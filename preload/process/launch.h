/* Starts the watcher so that the program cannot notice it. */
#pragma once

#include <stdbool.h>

/* The path of the `libtrace` command: beside this library, or else in ../bin or ../../bin. */
const char *launch_find_command(void);

/* False if the watcher would become this process's child, or the first of a new pid namespace. */
bool launch_would_be_hidden(void);

/* Returns 0 or a negative errno. */
long launch_watcher(const char *command);

/* For a watcher that has not reported for duty: whether it has died, as it does if a library that
 * the command needs is missing. Only the root can tell. */
bool launch_has_failed(void);
