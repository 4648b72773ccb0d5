/* Several traces as one, on one clock. Only one of them is in memory at a time. */
#pragma once

#include <stdio.h>

#include "export/base/error.h"
#include "export/trace/merge_state.h"

/* Reads the traces, whose paths must last, and sums them up. Call merge_free either way. */
bool merge_prepare(struct merge *merge, char *const *paths, size_t count, struct error *error);

/* Reads each timeline again, and writes the merged trace. Returns false if an input has changed;
 * otherwise `status` is 0, or the negative errno of a failed write. */
bool merge_write(struct merge *merge, FILE *out, int *status, struct error *error);

void merge_free(struct merge *merge);
