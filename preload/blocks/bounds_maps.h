/* Keeps the table of preload/format/bounds.h: which pages the allocator owns, and a map for each
 * region in which it may have blocks. Finding a map takes no lock. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "preload/base/compiler.h"
#include "preload/format/bounds.h"

extern struct bounds_table *bounds_table HIDDEN;

/* Returns false if there is no memory for the table. Without it, the inline functions of bounds.h
 * must not be called, and all others do nothing. */
bool bounds_start(void);

/* Says that the bounds are no longer true, so that the process is not scanned. */
void bounds_give_up(void);

/* Returns NULL if there is none, or if none can be made. The map stays the region's while the
 * allocator owns a page there, or a block has its mark in it. It is never unmapped. */
struct bounds_map *bounds_map_of(const void *address, bool creates);

/* Frees the region's map for another, unless it is still needed. */
void bounds_release_map(const void *address);

/* For the pages that start in the range. */
void bounds_set_owned(uintptr_t start, size_t bytes, bool is_owned);
