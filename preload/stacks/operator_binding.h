/* In a program without C++'s new and delete, each plug-in would find those of its own scope.
 * With this library it finds our hooks, which lead to those that were loaded first. */
#pragma once

#include "unwind/object.h"

/* Where that makes a difference, points the module's references at its own. We still see its blocks
 * if they come from malloc. Call it inside dlopen, before the module has run. */
void operator_binding_mend(const struct unwind_object *object);

/* Call before dlclose. The loader keeps a module whose operators others use, but cannot know that
 * they do. */
void operator_binding_keep_providers(void);

/* Whether it is libstdc++ or libc++, whose operators only call malloc and free. */
bool operator_binding_is_runtime(const struct link_map *module);
