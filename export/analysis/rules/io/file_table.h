/* A program may open each of its files when it first needs it, and keep it for the next time. Its
 * count of descriptors then rises too, but only until it has them all. */
#pragma once

#include "export/analysis/analysis.h"

/* Whether the descriptors that the culprit has left open are such a table, but for fewer than
 * `least_leaked`. Its suspects' rows are the call totals that opened them. */
bool is_file_table(const struct analysis *analysis, const struct subject *subject,
                   const struct blame *blame, const struct culprit *culprit, uint64_t least_leaked);
