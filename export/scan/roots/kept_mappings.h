/* Which of the program's mappings are kept: by a root, by a marked block, or by a mapping that is
 * kept. The first pointer that was seen settles most. For the rest, all that is read once more. */
#pragma once

#include "export/scan/roots/roots.h"

/* Call once the blocks are marked. */
void kept_mappings_find(struct graph *graph, const root_list *roots);
