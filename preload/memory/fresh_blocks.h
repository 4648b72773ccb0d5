/* Counts the blocks that glibc maps anew, as it does for a large one unless it has room to reuse.
 * Touching their pages causes page faults. */
#pragma once

#include "preload/format/rows.h"

enum { MIN_FRESH_BYTES = 128 << 10 };

void fresh_blocks_add(struct heap_row *row, uintptr_t address, uint64_t bytes);

/* Call it before the resized block is added. The pages that it has kept are not fresh again. */
void fresh_blocks_resize(struct heap_row *old_row, uint64_t old_bytes, uintptr_t address,
                         uint64_t bytes);
