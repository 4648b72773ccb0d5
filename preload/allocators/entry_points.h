/* Hooks for the allocators' own functions, such as mallocx. Each is recorded as the standard
 * function that it is like. */
#pragma once

#include "preload/allocators/redirect.h"

void entry_points_redirect(struct redirection *redirection, bool keeps_bounds);

/* Call for each function of the allocator that a module refers to. */
void entry_points_note_import(const char *name);
