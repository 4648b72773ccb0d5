#include "preload/format/variables.h"

#include <string.h>

const char *variable_if_named(const char *entry, const char *name)
{
    size_t length = strlen(name);
    return strncmp(entry, name, length) == 0 && entry[length] == '=' ? entry + length + 1 : NULL;
}

const char *environment_get(char *const *environment, const char *name)
{
    const char *value = NULL;
    for (; environment && *environment && !value; environment++)
        value = variable_if_named(*environment, name);
    return value;
}
