/* The variables of an environment, without libc's getenv. */
#pragma once

/* Returns the value of an entry if it has this name, and else NULL. */
const char *variable_if_named(const char *entry, const char *name);

/* Returns the variable's value, or NULL. */
const char *environment_get(char *const *environment, const char *name);
