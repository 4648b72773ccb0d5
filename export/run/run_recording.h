/* The recording, as `libtrace run` sees it. We make an empty file, and the first process that finds
 * it empty becomes the root. So a run has one root, however late a process starts. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

/* Returns the file's path, which the caller frees, or says why not and returns NULL. */
char *run_recording_create(void);

/* Returns a descriptor, or -1. Call it when the lowest free one is WATCHER_RECORDING_FD, which is
 * where `libtrace snapshot` looks. */
int run_recording_open(const char *recording);

/* Whether the process is traced, or was until a moment ago. */
bool run_recording_has_process(int fd, pid_t pid);

/* Once the program has ended: returns when its trace is written. It closes the descriptor. */
void run_recording_await_trace(int fd, const char *recording);
