/* Who else has a recording. */
#pragma once

#include "export/recording/file.h"

/* Whether a traced process still has it mapped. */
bool recording_in_use(const struct recording_file *file);

/* The watcher says that it is there for as long as it has the file open. */
void recording_mark_watched(const struct recording_file *file);
bool recording_is_watched(const struct recording_file *file);
