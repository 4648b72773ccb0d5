/* Gives this process its recording. These return 0 or a negative errno, and keep no descriptor. */
#pragma once

#include "preload/format/settings.h"

long recording_create(const char *path, const struct settings *settings);
/* For an empty file that the caller has open. */
long recording_create_in(long fd, const struct settings *settings);
/* Gives -EEXIST unless the file is named like a recording, is ours and is still empty. */
long recording_create_in_empty(const char *path, const struct settings *settings);
/* `is_link` is for a descriptor in /proc. No other link is followed. */
long recording_join(const char *path, bool is_link);
