/* Which function a CPU sample counts for, and what its stack has on either side of that. */
#pragma once

#include "export/analysis/blame/blame.h"

/* Pushes a suspect for each of the model's CPU sites, with its verdict. */
void samples_blame(struct blame *blame);

/* A function, and the time that a culprit spent in it or under it. Both are 0 if there is none. */
struct neighbour {
    string_id function;
    uint64_t time_ns;
};

/* The heaviest of the functions that a culprit calls and that have no rows of their own: the
 * runtime's, or those of a script's packages. */
struct neighbour samples_inside(const struct blame *blame, const struct culprit *culprit);

struct neighbour samples_caller(const struct blame *blame, const struct culprit *culprit);
