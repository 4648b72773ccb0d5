/* A module that is opened with RTLD_DEEPBIND finds libc's functions before our hooks. */
#pragma once

#include "unwind/object.h"

/* If the module is such a one, points its references at the hooks, wherever the hook would call the
 * very function that the loader has chosen or will choose. Returns false if some calls stay unseen.
 * Call it inside dlopen, before the module has run. */
bool deep_binding_mend(const struct unwind_object *object);

/* Whether this is such a module, and its loading went unnoticed: it was linked without start-up
 * code, or the program has a __gmon_start__ of its own. */
bool deep_binding_was_missed(const struct link_map *map);
