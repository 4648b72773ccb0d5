/* What follows from the kind of a file. */
#pragma once

#include <stdbool.h>

#include "preload/format/category.h"

/* Whether a wait for it is a wait for a disk. */
static inline bool file_is_stored(enum file_kind kind)
{
    return kind == FILE_PRESUMED || kind == FILE_STORED || kind == FILE_CODE_MAP;
}

/* Whether somebody at its other end sets the pace. */
static inline bool file_has_peer(enum file_kind kind)
{
    return kind >= FILE_UNTOLD;
}

/* A pipe, a socket or a source of events: what threads and processes talk through. */
static inline bool file_is_channel(enum file_kind kind)
{
    return kind >= FILE_PIPE;
}

/* Runtimes and profilers have agreed on the names of their code maps, and have no other sign. */
enum file_kind file_kind_of_stored(const char *path);
