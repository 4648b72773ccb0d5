/* Where a new recording goes. The library and `libtrace run` choose in the same way. */
#pragma once

#include "preload/format/settings.h"

enum { MAX_RECORDING_FOLDERS = 4 };

/* Lists the folders that may hold a recording, and returns their number. */
size_t recording_folders_list(const struct settings *settings, char *const *environment,
                              const char **folders);

struct recording_maker {
    const struct settings *settings;
    char *const *environment;
    const char *working_folder; /* absolute, or "" if it is unknown */
    uint64_t random;            /* for the file's name */
    /* Returns statfs's type, or 0 if it is unknown. */
    long (*file_system_of)(const char *folder);
    /* Returns 0 or a negative errno. */
    long (*create)(const char *path, const struct settings *settings);
};

/* Tries the folders, best first, until `create` succeeds, and leaves that file's name in `path`,
 * which has RECORDING_PATH_BYTES. Returns 0, or the first folder's negative errno. */
long recording_folders_try(const struct recording_maker *maker, char *path);
