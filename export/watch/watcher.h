/* The process that the root starts to turn its recording into a trace. */
#pragma once

#include "export/base/error.h"

/* Expects the descriptors that preload/format/shared.h names. An empty output path means the
 * recording's own. Returns when the tree has ended, or at once if it cannot start. */
bool watcher_run(const char *recording_path, const char *output_path, struct error *error);

/* What `libtrace attach` does at the start, in each turn and at the end. */
struct attach_steps {
    bool (*begin)(struct error *error);
    bool (*is_over)(void);
    void (*end)(void);
};

/* The same for an attach, which writes one trace and leaves the process running. */
bool watcher_run_attached(const char *recording_path, const char *output_path, int root_pidfd,
                          const struct attach_steps *steps, struct error *error);
