/* For a program whose environment does not lead to the recording that it should join. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct proc_path {
    char text[48];
};

/* Finds the recording that the process `pid`, or its nearest traced ancestor, has mapped, even if
 * the file has been removed since. `path` has RECORDING_PATH_BYTES. */
bool ancestors_find_recording(int32_t pid, char *path);

/* Finds the descriptor by which a recording's watcher holds it, which still opens the file once it
 * has been removed. `pid` is our parent. */
bool ancestors_find_watchers_link(int32_t pid, const char *recording_path, struct proc_path *link);
