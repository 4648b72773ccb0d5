/* A second look, before any block is accused, for pointers that are no aligned words: those in
 * packed structs and in generated code, and addresses that a script keeps as integers. It reads the
 * roots and the marked blocks once more, and so is made only if some block is not marked. */
#pragma once

#include "export/scan/graph/marks.h"
#include "export/scan/roots/roots.h"

void disguised_mark(struct marks *marks, const root_list *roots);
