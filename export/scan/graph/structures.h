/* Joins the unmarked blocks into structures. Each has a head: a block that no other points to, or,
 * in a circle, a tracked one if there is any. */
#pragma once

#include "export/scan/graph/graph.h"

struct structures {
    VEC(uint32_t) heads; /* by node, for those that are not marked */
};

struct structures structures_find(const struct graph *graph);
void structures_free(struct structures *structures);
