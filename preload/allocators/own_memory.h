/* Notes the memory that an allocator takes for itself: pages from the kernel and thread-local
 * variables, which are no roots for the scan, and blocks from operator new, which are never
 * reported. As with glibc's malloc, those pages do not count as the program's mappings. */
#pragma once

#include "preload/allocators/redirect.h"
#include "preload/format/private_tables.h"

extern struct thread_locals own_memory_locals;

/* Call before redirect_finish. */
void own_memory_redirect(struct redirection *redirection);

/* Call after it. Returns false if some of that memory would go unnoticed. */
bool own_memory_watch(const struct redirection *redirection, bool keeps_bounds);

/* Call for an allocator that came with the program, once the loader has set up all of those. */
void own_memory_find_locals(const struct link_map *allocator);
