/* Disjoint mappings in the order of their addresses. A change moves only those of one page. */
#pragma once

#include <stdbool.h>

#include "preload/format/private_tables.h"

/* Returns false if there is no memory for it. It must overlap no other. */
bool mapping_table_add(struct mappings *table, struct mapping mapping);

/* Takes out the highest mapping that overlaps the range, if there is any. */
bool mapping_table_take(struct mappings *table, uintptr_t start, uintptr_t end,
                        struct mapping *taken);
