/* Refuses an output that would do harm. */
#pragma once

#include "export/base/error.h"

/* Fails if the path is one of the inputs, which end with NULL or are NULL, or if it sends binary
 * data to the terminal. */
bool destination_check(const char *path, bool binary, char *const *inputs, struct error *error);

/* The same for a command that writes only Perfetto's format: a name that ends in .json would mean
 * Chrome's to every other command. */
bool destination_check_perfetto(const char *path, char *const *inputs, struct error *error);
