/* Follows jemalloc, tcmalloc or mimalloc, if one of them is the shared library that the program
 * gets its malloc from. Its own functions then count too, and unless the scan is off, the bounds of
 * its blocks are kept. With glibc's malloc, none of this runs. */
#pragma once

#include <link.h>
#include <stdbool.h>

/* Call as early as can be. Only the first call does anything. */
void other_allocator_start(void);

/* Like real_resolve, for malloc, free and the other standard functions of C. */
void *other_allocator_resolve(void *_Atomic *known, const char *name);

/* Whether this is the allocator that we follow. Its functions then record their own calls. */
bool other_allocator_is(const struct link_map *module);

/* Call inside dlopen, before the module has run. */
void other_allocator_note_module(const struct link_map *module);

/* Call once the process records. Says in its record which allocator it has. */
void other_allocator_describe(void);

/* If the library came last, only the time between these two has the allocator's functions lead to
 * the hooks. The second only gives the allocator its own symbols back. */
void other_allocator_attach(void);
void other_allocator_detach(void);

/* Where that function of the allocator leads while it is followed, or NULL. */
void *other_allocator_hook(const char *name);

/* Whether this is a library other than glibc from which the program gets its malloc. */
bool other_allocator_provides(const struct link_map *module);
