/* Lists the blocks of glibc's malloc by their boundary tags, tracked or not. It needs no offset
 * into an arena, and leaves what it cannot parse to be a root. */
#pragma once

#include "export/scan/graph.h"

/* Fills in the graph's nodes and what malloc holds free, from its memory, blocks and `libc`. */
void chunks_list(struct graph *graph);
