/* Holds the code files of processes that live for a while. A library that came with the program is
 * registered only when a stack first has it, and an upgrade may have replaced it by then. */
#pragma once

#include "export/modules/mounts.h"
#include "symbolize/base/index.h"
#include "symbolize/base/vec.h"

/* A zeroed one is empty. */
struct spare_files {
    VEC(struct spare_file {
        int fd;
        uint32_t users;
        uint64_t deleted_inode; /* 0 while the file has a name */
    })
    all;
    struct map by_inode;
    VEC(struct spare_user {
        ref process;
        uint32_t updates; /* that it has lived through */
        VEC(uint32_t) files;
    })
    users;
    ref newest_seen;
    int open_count;
};

/* Opens the files of each process that was there at the previous call too, up to `most_open`, and
 * closes those that no live process needs. */
void spare_files_update(struct spare_files *spares, const struct recording_file *file,
                        struct lasting_mounts *mounts, int most_open);

/* Returns an O_PATH descriptor, which stays the holder's, or -1. */
int spare_files_find(const struct spare_files *spares, uint64_t inode);
