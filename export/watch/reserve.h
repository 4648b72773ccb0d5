/* Looks after the room that the recording takes. */
#pragma once

#include "export/recording/file.h"

struct reserve {
    bool is_in_memory; /* on a tmpfs, whose pages count against the program's limit for good */
    uint64_t fitted_at_bytes;
};

struct reserve reserve_open(const struct recording_file *file);

/* Puts disk space behind the recording before it is needed. A sandboxed program cannot do that
 * itself, and any other is spared the wait. A ring in memory is kept to a small share of the room.
 */
void reserve_advance(struct reserve *reserve, struct recording_file *file);
