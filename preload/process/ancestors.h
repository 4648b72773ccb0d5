/* For a program whose environment does not say which recording to join. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Finds the recording that the process `pid`, or its nearest traced ancestor, has mapped. `path`
 * has RECORDING_PATH_BYTES. */
bool ancestors_find_recording(int32_t pid, char *path);
