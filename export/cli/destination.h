/* Refuses an output that would do harm. */
#pragma once

#include "export/base/error.h"

/* Fails if the path is one of the inputs, which end with NULL, or if it sends binary data to the
 * terminal. */
bool destination_check(const char *path, bool binary, char *const *inputs, struct error *error);
