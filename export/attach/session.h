/* One attach, from the first look at the process to the trace. It runs in the watcher. */
#pragma once

#include <sys/types.h>

#include "export/base/error.h"
#include "preload/format/settings.h"

struct attach_order {
    pid_t pid;
    int64_t duration_ns; /* 0 for no limit */
    struct settings settings;
    const char *output_path;
    int command_fd; /* a pipe, whose end is the end of the time */
};

/* Needs all signals blocked. It takes the descriptor WATCHER_RECORDING_FD. */
bool session_run(const struct attach_order *order, struct error *error);
