/* Modules that dlopen loads, which are noticed without a hook on it. The start-up code that the
 * compiler links into every module calls __gmon_start__, if there is one, before any of the
 * module's constructors. */
#pragma once

#include <link.h>

/* Call before a module is closed, in case it did not. */
void loading_look_back(const struct link_map *module);
