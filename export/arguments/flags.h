/* The flags that a command takes, and the words that it was given. */
#pragma once

#include <stdbool.h>

#include "export/base/error.h"
#include "symbolize/base/vec.h"

struct flag {
    const char *name;  /* without dashes */
    char letter;       /* or 0 */
    const char *value; /* what it takes, such as "FILE", or NULL for a switch */
    const char *help;
};

struct arguments {
    VEC(struct given_flag {
        const struct flag *flag;
        const char *value; /* "" for a switch */
    })
    flags;
    char **operands; /* ends with NULL */
    int count;
};

/* Returns the last value given for the flag, or NULL. */
const char *flag_value(const struct arguments *arguments, const char *name);

/* Leaves `number` alone if the flag was not given. */
bool flag_number(const struct arguments *arguments, const char *name, long min, long max,
                 long *number, struct error *error);
