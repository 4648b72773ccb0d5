#include "export/arguments/flags.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

const char *flag_value(const struct arguments *arguments, const char *name)
{
    const char *value = NULL;
    VEC_EACH (given, &arguments->flags)
        if (strcmp(given->flag->name, name) == 0)
            value = given->value;
    return value;
}

bool flag_number(const struct arguments *arguments, const char *name, long min, long max,
                 long *number, struct error *error)
{
    const char *value = flag_value(arguments, name);
    if (!value)
        return true;
    char *end;
    errno = 0;
    long parsed = strtol(value, &end, 10);
    if (errno || end == value || *end || parsed < min || parsed > max)
        return fail(error, "--%s takes a number from %ld to %ld, not '%s'", name, min, max, value);
    *number = parsed;
    return true;
}
