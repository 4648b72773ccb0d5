/* A process's mappings, one at a time and by address. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/types.h>

struct proc_mapping {
    uint64_t start, end, offset, inode;
    bool is_writable, is_executable, is_shared;
    /* A path, to which the kernel adds " (deleted)"; a word such as "[heap]"; or empty. It lasts
     * until the next mapping is read. */
    char *name;

    /* Only with MAPS_WITH_USAGE. */
    uint64_t rss_bytes, anonymous_bytes, swapped_bytes, hugetlb_bytes;
    bool is_wiped_on_fork, is_device;
};

/* The second makes the kernel walk all of the process's memory. */
enum maps_detail { MAPS_PLAIN, MAPS_WITH_USAGE };

struct proc_maps {
    pid_t thread; /* one that is alive, by which /proc shows the process's memory */
    enum maps_detail detail;
    FILE *file;
    struct maps_line {
        char *text;
        size_t capacity;
    } head, figure;
};

/* Returns false, with errno, if the process cannot be looked at. It then has no mappings, and may
 * be closed all the same. */
bool proc_maps_open(struct proc_maps *maps, pid_t pid, enum maps_detail detail);
bool proc_maps_next(struct proc_maps *maps, struct proc_mapping *mapping);
void proc_maps_close(struct proc_maps *maps);

/* Whether a number from stat and one from a mapping may mean one file. overlayfs adds high bits to
 * the first. */
static inline bool proc_same_inode(uint64_t a, uint64_t b)
{
    return (uint32_t)a == (uint32_t)b;
}

/* Whether the process has a mapping of the file with this inode. */
bool proc_maps_inode(pid_t pid, uint64_t inode);
