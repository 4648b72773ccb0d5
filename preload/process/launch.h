/* Starts the watcher so that the program cannot notice it. */
#pragma once

#include <stdbool.h>

/* The path of the `libtrace` command: beside this library, or else in ../bin or ../../bin. */
const char *launch_find_command(void);

/* False if the watcher would become this process's child, or the first of a new pid namespace. */
bool launch_would_be_hidden(void);

/* Returns 0 or a negative errno. */
long launch_watcher(const char *command);
