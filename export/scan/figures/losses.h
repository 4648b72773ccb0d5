/* Counts the lost blocks, and shares them out among the stacks. A structure with an exact block
 * counts whole. The others are known only from samples, whose estimate is fitted to the count. */
#pragma once

#include "export/scan/figures/sites.h"
#include "export/scan/graph/graph.h"

/* Without `counts_untracked`, the total is an estimate from the tracked blocks. */
void losses_count(const struct graph *graph, struct sites *sites, bool counts_untracked);
