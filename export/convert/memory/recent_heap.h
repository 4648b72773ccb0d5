/* Adds up the recent points of one process's heap rows. */
#pragma once

#include "export/convert/base/reader.h"

struct recent_heap {
    struct reader *reader;
    process_id process;
    uint32_t period;
    struct map
        places; /* by a heap row's address, that of its recent points among the listed rows */
};

/* For a history that ends in this period. */
struct recent_heap recent_heap_open(struct reader *reader, process_id process, uint32_t period);
/* `copy` is what was read of `row`, which may have changed since. */
void recent_heap_add(struct recent_heap *recent, const struct heap_row *row,
                     const struct heap_row *copy, stack_id stack);
void recent_heap_close(struct recent_heap *recent);
