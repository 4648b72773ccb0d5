/* Who else has a recording. */
#pragma once

#include "export/recording/file.h"

/* Whether a traced process still has it mapped. */
bool recording_in_use(const struct recording_file *file);

/* The watcher takes a lock in the header, which says that it is there until the calling thread
 * ends. */
void recording_mark_watched(const struct recording_file *file);
bool recording_is_watched(const struct recording_file *file);
