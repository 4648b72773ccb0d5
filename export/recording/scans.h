/* The results of scans for unreachable blocks, on their way into the model. They are kept beside
 * the recording, whose refs they use, and not in it. */
#pragma once

#include <stdio.h>

#include "export/model/model.h"
#include "preload/format/ref.h"

enum { PATH_SAMPLES = 7, PATH_LINKS = 5 };

enum root_kind { ROOT_VARIABLE, ROOT_MAPPING, ROOT_STACK, ROOT_KERNEL, ROOT_STREAM, ROOT_KINDS };

/* One way from a root to a block. */
struct scanned_path {
    ref stack; /* of the block */
    enum root_kind root;
    char *module;          /* for a variable: its file, */
    uint64_t inode;        /* that file's, as the kernel gave it, */
    uint64_t address;      /* and its address there */
    ref links[PATH_LINKS]; /* the stacks of the blocks on the way, nearest to the root first */
};

struct scanned_site {
    ref stack;
    struct model_scan_site figures; /* blocks and structures count COUNT_UNIT each */
    uint64_t reachable_bytes;
};

struct scanned {
    ref process;
    struct model_scan scan;
    uint64_t doubtful_bytes; /* as in struct pass */
    VEC(struct scanned_site) sites;
    VEC(struct scanned_path) paths; /* those of one stack are together */
};

/* A zeroed one is empty. */
struct scans {
    VEC(struct scanned) all;
    struct map by_process;       /* from its record */
    const struct scans *earlier; /* may be NULL; they count where these have none */
};

void scanned_free(struct scanned *scanned);

/* Takes it over, in place of any earlier one of that process. */
void scans_put(struct scans *scans, struct scanned scanned);

/* Returns NULL if the process has none, or `scans` is NULL. */
const struct scanned *scans_find(const struct scans *scans, ref process);

/* These carry scans from a job to its parent, and from the watcher to a command. The structs go as
 * they are, so both sides must have the same `scans_format`. The bytes may pass through the
 * recording, so reading trusts none of them. It returns false at the first scan that is damaged. */
uint32_t scans_format(void);
void scanned_write(const struct scanned *scanned, FILE *out);
void scans_write(const struct scans *scans, FILE *out);
bool scans_read(struct scans *scans, const char *bytes, size_t size);

void scans_free(struct scans *scans);
