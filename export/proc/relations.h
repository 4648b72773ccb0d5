/* What ties a process to others: its parent, and the pipes that it holds. */
#pragma once

#include "export/proc/files.h"

/* Of a pipe without a name. */
struct pipe_end {
    int fd;
    uint32_t inode;
    bool reads, writes;
};

struct relations {
    pid_t pid, parent;
    bool is_readable; /* else it may hold any pipe */
    VEC(struct pipe_end) pipes;
};

/* The caller frees the pipes. */
struct relations relations_of(pid_t pid);
