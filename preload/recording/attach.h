/* Gives this process its recording. These return 0 or a negative errno, and keep no descriptor. */
#pragma once

#include "preload/format/settings.h"

long recording_create(const char *path, const struct settings *settings);
long recording_join(const char *path);
