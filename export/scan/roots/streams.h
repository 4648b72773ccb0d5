/* libc keeps every open FILE on a list, so one that the program has dropped is never lost. We have
 * that list's links read as zeros, and see which streams anything else points to. */
#pragma once

#include "export/scan/memory/tables.h"

struct stream {
    uint64_t address;
    int fd; /* negative if it has none */
    ref opener;
    bool is_dropped;
};

typedef VEC(struct stream) stream_list;

/* Call before any window reads the heap. */
stream_list streams_unlink(struct memory *memory, const struct scan_guide *guide);
