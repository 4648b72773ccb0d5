/* Gives the watcher the chance to open a module's file while it can still be had. The library keeps
 * no descriptor, and an ordinary user cannot reach a deleted file through its mapping. */
#pragma once

#include "preload/format/sighting.h"
#include "preload/stacks/module_identity.h"

/* For a module that is new to the tree. Returns NULL if there is no room. */
struct recorded_sighting *sightings_add(const struct module_identity *identity);

/* Wakes the watcher, and waits for it if the file may vanish. It ignores NULL. */
void sightings_announce(struct recorded_sighting *sighting);

/* Waits until the watcher has opened the modules that came through dlopen, and those whose file has
 * this name; for NULL, all. */
void sightings_await(const char *name);

static inline const char *file_name_of(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}
