/* Leads a running program's calls of glibc to the hooks, and back. Hold the loader's lock. */
#pragma once

#include <stdbool.h>

/* It also serves later modules, and dlsym. Returns false if some calls stay unseen. */
bool rebinding_start(void);

/* Also for the references to an allocator that we follow, once that has its own symbols back.
 * A pointer that the program has copied meanwhile still leads to the hook. */
void rebinding_stop(void);
