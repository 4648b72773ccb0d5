/* Growth and peaks in memory that the program maps for itself. Mappings have no history by stack,
 * so the process's counter gives the shape, and the totals say whose they are. */
#pragma once

#include "export/analysis/base/analysis.h"

/* Adds a growth or else a peak in mapped memory. It comes after both of the heap's. */
void find_mapped_memory(struct analysis *analysis, const struct subject *subject);
