/* Finds the recording of a tree that is running. */
#pragma once

#include "export/recording/file.h"

/* `text` is the pid of any of its processes, of its watcher or of its `libtrace run`, as a user
 * gave it. The recording is opened for writing. */
bool recording_open_by_pid(const char *text, struct recording_file *file, struct error *error);
