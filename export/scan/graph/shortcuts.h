/* Shortcuts along linked lists. Following a list that is scattered over a large heap waits for
 * memory at every step. With its posts known, the parts between them are followed side by side. */
#pragma once

#include "export/scan/graph/graph.h"

enum { NODES_PER_POST = 256 }; /* a node whose number is a multiple of this is a post */

/* Returns, for each post, the next post that it leads to through blocks with one edge; or 0. The
 * caller frees it. */
uint32_t *shortcuts_find(const struct graph *graph);
