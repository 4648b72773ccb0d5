/* How each path was used, by all processes. */
#pragma once

#include "export/model/model.h"

/* Calls that succeeded. */
struct path_use {
    uint64_t opens, reads, writes, syncs, maps, removals, accepts;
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

static inline bool path_is_terminal(const char *path)
{
    return path_starts_with(path, "/dev/pts/") || path_starts_with(path, "/dev/tty");
}

/* Whether somebody at its other end sets the pace. */
static inline bool path_has_peer(const char *path)
{
    return path_is_stream(path) || path_is_terminal(path);
}
