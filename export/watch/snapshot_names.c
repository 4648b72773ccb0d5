#include "export/watch/snapshot_names.h"

#include <dirent.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "export/base/numbers.h"
#include "symbolize/base/memory.h"

#define NUMBERED "-snapshot-"

static int stem_length(const char *path)
{
    const char *name = lbasename(path), *dot = strrchr(name, '.');
    return (int)(dot && dot > name ? (size_t)(dot - path) : strlen(path));
}

char *snapshot_name_numbered(const char *trace, uint64_t number)
{
    int stem = stem_length(trace);
    return xasprintf("%.*s" NUMBERED "%" PRIu64 "%s", stem, trace, number, trace + stem);
}

char *snapshot_name_for_memory(const char *trace)
{
    int stem = stem_length(trace);
    return xasprintf("%.*s-memory%s", stem, trace, trace + stem);
}

char *snapshot_names_folder(const char *trace)
{
    return xasprintf("%.*s.", (int)(lbasename(trace) - trace), trace);
}

/* Returns 0 for any other file. */
static uint64_t number_of(const char *name, const char *trace_name)
{
    size_t before = stem_length(trace_name) + strlen(NUMBERED);
    uint64_t number = strlen(name) > before ? strtoull(name + before, NULL, 10) : 0;
    char *expected = snapshot_name_numbered(trace_name, number);
    number = number < UINT32_MAX && strcmp(name, expected) == 0 ? number : 0;
    free(expected);
    return number;
}

uint64_t snapshot_names_highest(const char *trace)
{
    char *path = snapshot_names_folder(trace);
    DIR *folder = opendir(path);
    free(path);
    uint64_t highest = 0;
    for (const struct dirent *entry; folder && (entry = readdir(folder));)
        raise_to(&highest, number_of(entry->d_name, lbasename(trace)));
    if (folder)
        closedir(folder);
    return highest;
}
