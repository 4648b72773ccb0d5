/* How a failure travels to the one line that the user sees. */
#pragma once

#include <stdbool.h>

struct error {
    char message[1024]; /* names the file and the cause; no prefix, no newline */
};

/* Fills in the message. */
void fail_with(struct error *error, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* The same, for `return fail(error, ...)`. As a macro, the analyzer knows that it is false. */
#define fail(...)               \
    ({                          \
        fail_with(__VA_ARGS__); \
        (bool)false;            \
    })
