#include "export/arguments/destination.h"

#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

bool destination_check(const char *path, bool binary, char *const *inputs, struct error *error)
{
    if (!strcmp(path, "-"))
        return !binary || !isatty(STDOUT_FILENO) ||
               fail(error, "this format is binary: give -o FILE, or redirect it");
    struct stat output, input;
    if (stat(path, &output))
        return true;
    for (; inputs && *inputs; inputs++)
        if (!stat(*inputs, &input) && input.st_dev == output.st_dev &&
            input.st_ino == output.st_ino)
            return fail(error, "%s is both an input and the output", path);
    return true;
}

bool destination_check_perfetto(const char *path, char *const *inputs, struct error *error)
{
    const char *ending = strrchr(path, '.');
    if (ending && strcasecmp(ending, ".json") == 0)
        return fail(error, "%s would not be JSON; write a .pftrace, and export that", path);
    return destination_check(path, true, inputs, error);
}
