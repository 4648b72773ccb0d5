/* Finds the recording that a process has mapped. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

struct mapped {
    pid_t thread;     /* one that is alive, by which /proc shows the process's memory */
    char *line;       /* of its maps file, which the caller frees; NULL if it maps none */
    const char *path; /* in the line */
};

/* Returns false, with errno, if the process cannot be looked at. */
bool mapped_find(pid_t pid, struct mapped *mapped);

/* A first thread that has ended shows no memory, although the others still have it. Returns
 * another thread of the process, or else `pid`. */
pid_t mapped_other_thread(pid_t pid);

/* How much of the recording is in the process's RSS, or 0 if that cannot be told. */
uint64_t mapped_resident_bytes(pid_t pid);

/* Where a recording's name ends in a path as /proc shows it, or NULL if it is another file's. */
char *mapped_end_of_name(char *path);
