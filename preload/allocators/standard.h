/* What the hooks of malloc and its like call in place of the real functions, under an allocator
 * that we follow: the allocator's function, with the bounds kept around it if they are wanted. */
#pragma once

#include "preload/allocators/redirect.h"

/* Whether the program would use all those that the module has. */
bool standard_come_from(const struct link_map *module);

/* Also leads the allocator's own definitions to those hooks. */
void standard_redirect(struct redirection *redirection, bool keeps_bounds);

/* Returns NULL if no allocator is followed, or if it has no such function. */
void *standard_function(const char *name);
