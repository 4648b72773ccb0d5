/* In a program without C++'s new and delete, each plug-in would find those of its own scope.
 * With this library it finds our hooks, which lead to those that were loaded first.
 *
 * That makes no difference while all are the C++ runtime's. Once a plug-in brings others, the hooks
 * leave the loader's sight. We still see all blocks that come from malloc. */
#pragma once

#include "unwind/object.h"

/* Call it inside dlopen, before the module has run. */
void operator_binding_note_module(const struct link_map *module);

/* Call before dlclose. The loader keeps a module whose operators others use, but cannot know of the
 * references that we have bound. */
void operator_binding_keep_providers(void);

/* Whether it is libstdc++ or libc++, whose operators only call malloc and free. */
bool operator_binding_is_runtime(const struct link_map *module);

/* The operators that all the others are built on. */
#define BASIC_OPERATORS                      \
    {                                        \
        "_Znwm", "_Znam", "_ZdlPv", "_ZdaPv" \
    }
