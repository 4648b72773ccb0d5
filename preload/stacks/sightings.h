/* A process's side of preload/format/sighting.h. */
#pragma once

#include <string.h>

#include "preload/format/sighting.h"
#include "preload/stacks/module_identity.h"

/* For a module that is new to the tree. Returns NULL if there is no room. */
struct recorded_sighting *sightings_add(const struct module_identity *identity);

/* Wakes the watcher, and waits for it if the file may vanish. It ignores NULL. */
void sightings_announce(struct recorded_sighting *sighting);

/* Waits until the watcher has opened the modules that came through dlopen, and those whose file has
 * this name; for NULL, all. */
void sightings_await(const char *name);

/* Waits until the watcher has opened the symbols of every module so far. */
void sightings_await_opened(void);

static inline const char *file_name_of(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}
