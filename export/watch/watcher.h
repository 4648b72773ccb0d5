/* The process that the root starts to turn its recording into a trace. */
#pragma once

#include "export/base/error.h"

/* Expects the descriptors that preload/format/shared.h names. An empty output path means the
 * recording's own. Returns when the tree has ended, or at once if it cannot start. */
bool watcher_run(const char *recording_path, const char *output_path, struct error *error);
