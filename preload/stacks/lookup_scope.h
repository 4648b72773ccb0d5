/* The modules in which the loader looks for a plug-in's functions, in its order. Use all of this
 * only inside dlopen, whose lock keeps them loaded. */
#pragma once

#include <link.h>
#include <stdbool.h>
#include <stddef.h>

enum { MAX_SCOPE_MODULES = 512 };

/* The module that dlopen was given, and then all that it needs, nearest first. */
struct lookup_scope {
    size_t count;
    const struct link_map *modules[MAX_SCOPE_MODULES];
};

/* For a module that is being loaded. */
void lookup_scope_of(const struct link_map *module, struct lookup_scope *scope);

/* Whether the first names the second as a library that it needs. */
bool lookup_scope_needs(const struct link_map *module, const struct link_map *other);

bool lookup_scope_holds(const struct lookup_scope *scope, const struct link_map *module);

/* The module whose definition the loader would choose without this library, or NULL. Those that
 * came with the program or with RTLD_GLOBAL come before the scope's. */
const struct link_map *lookup_scope_find(const struct lookup_scope *scope, const char *name,
                                         const char *version);
