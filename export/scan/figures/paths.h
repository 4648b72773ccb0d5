/* What keeps the blocks of the stacks that keep the most. */
#pragma once

#include "export/scan/figures/sites.h"
#include "export/scan/graph/marks.h"

/* Call once the sites have their reachable bytes. Those that get no path are left with 0. */
void paths_sample(const struct marks *marks, struct sites *sites);
