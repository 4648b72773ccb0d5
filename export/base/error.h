/* How a failure travels to the one line that the user sees. */
#pragma once

#include <stdbool.h>

struct error {
    char message[1024]; /* names the file and the cause; no prefix, no newline */
};

/* Fills in the message and returns false, for `return fail(error, ...)`. */
bool fail(struct error *error, const char *format, ...) __attribute__((format(printf, 2, 3)));
