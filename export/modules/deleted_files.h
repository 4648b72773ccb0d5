/* Finds the modules whose files have been deleted, and that no traced process has mapped. Only our
 * descriptor keeps such a file's disk space in use. */
#pragma once

#include "export/modules/code.h"

/* A zeroed one is ready. */
struct deleted_files {
    VEC(ref) running; /* processes */
    ref newest_seen;
};

/* Sets `is_abandoned` on them, and returns whether there are any. */
bool deleted_files_find(struct deleted_files *search, struct code *code,
                        const struct recording_file *file);
