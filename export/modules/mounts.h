/* An open file keeps its file system from being unmounted, which a traced program could notice. */
#pragma once

#include "export/recording/file.h"

/* A zeroed one is ready. */
struct lasting_mounts {
    bool is_known;
    long ids[2];
};

/* Whether the file is on the mount of the root folder, or of the folder where the run started. */
bool mount_will_last(struct lasting_mounts *mounts, const struct recording_file *file, int fd);
