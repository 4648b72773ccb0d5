/* How each path was used, by all processes. */
#pragma once

#include "export/model/model.h"

/* Calls that succeeded. */
struct path_use {
    uint64_t opens, reads, writes, syncs, maps, removals;
};

struct path_uses {
    struct map places; /* by path */
    VEC(struct path_use) list;
    uint64_t stream_reads, stream_writes; /* on all pipes and sockets */
};

void path_uses_count(struct path_uses *uses, const struct model *model);
void path_uses_free(struct path_uses *uses);

/* Of the object of any I/O total. */
static inline const struct path_use *path_use(const struct path_uses *uses, string_id path)
{
    return &uses->list.items[map_get(&uses->places, path) - 1];
}

/* Pipes, sockets and the like have a description for a path. */
static inline bool path_is_stream(const char *path)
{
    return *path != '/';
}

static inline bool path_starts_with(const char *path, const char *start)
{
    return strncmp(path, start, strlen(start)) == 0;
}
