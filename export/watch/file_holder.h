/* A thread that gets hold of modules' files as soon as they are met. A process may be waiting for
 * that, so nothing else keeps it busy. */
#pragma once

#include "export/watch/symbolizer.h"

/* There is one in a process, and it runs until the process ends. */
void file_holder_start(struct symbolizer *symbolizer, const struct recording_file *file);
