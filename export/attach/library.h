/* Loads libtrace.so into another process. It goes through a memfd, which works whatever files the
 * process can see, and whoever runs it. */
#pragma once

#include "export/attach/borrowed.h"

/* What the loader reads of the file, marked as a copy for attaching. The caller frees the bytes.
 */
struct library {
    char *bytes;
    size_t size;
};

bool library_read(struct library *library, struct error *error);

/* Sets the target's `entry`. Hold the loader's lock. */
bool library_load(const struct library *library, struct borrowed *borrowed, struct error *error);
