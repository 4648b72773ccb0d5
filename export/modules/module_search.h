/* Looks for the very file that a process has mapped as a module. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "export/modules/spare_files.h"

struct wanted_module {
    char *path;
    char *build_id; /* may be empty */
    enum module_proof {
        PROOF_BUILD_ID, /* or none at all, in a recording of the first release */
        PROOF_STAMP,
        PROOF_MAPPING, /* only the process's list of mappings knows its inode */
    } proof;
    uint64_t stamp;
    /* Where it was seen. */
    pid_t pid; /* may be wrong for a process in another pid namespace */
    uint64_t address;
    bool is_waiting;
};

struct found_module {
    int fd;            /* -1 if it was not found */
    bool is_at_path;   /* its recorded path led to it */
    char *mapped_path; /* what the kernel calls it, or NULL; the caller frees it */
};

/* Tries the path, the spare files, and what /proc shows of the process: the mapping itself, which
 * takes root's rights; its executable; its root folder; and its descriptors. */
struct found_module module_search(const struct wanted_module *wanted,
                                  const struct spare_files *spares);

/* Whether the file at `path` has the wanted stamp. */
bool module_has_stamp(const struct wanted_module *wanted, const char *path);
