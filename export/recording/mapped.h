/* Finds the recording that a process has mapped. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

struct mapped {
    pid_t thread;        /* one that is alive, by which /proc shows the process's memory */
    char *path;          /* which the caller frees; NULL if it maps none */
    uint64_t start, end; /* of the first mapping */
};

/* Returns false, with errno, if the process cannot be looked at. */
bool mapped_find(pid_t pid, struct mapped *mapped);

/* How much of the recording is in the process's RSS, or 0 if that cannot be told. */
uint64_t mapped_resident_bytes(pid_t pid);

/* Where a recording's name ends in a path as /proc shows it, or NULL if it is another file's. */
char *mapped_end_of_name(char *path);
