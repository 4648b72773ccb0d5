/* The files and folders of /proc. A pid here is a number that /proc knows. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/types.h>

#include "symbolize/base/vec.h"

/* In a pid namespace without a /proc of its own, /proc describes other processes. */
bool proc_is_ours(void);

/* These open /proc/PID/NAME for reading. On failure they set errno. */
int proc_open(pid_t pid, const char *name);
FILE *proc_open_stream(pid_t pid, const char *name);

/* Reads the start of that file, and terminates it. Returns false if there is nothing. */
bool proc_read(pid_t pid, const char *name, char *text, size_t capacity);

/* Processes, threads or descriptors. It is empty if we may not look. The caller frees it. */
typedef VEC(int) proc_list;

proc_list proc_processes(void);
proc_list proc_threads(pid_t pid);
proc_list proc_descriptors(pid_t pid);

/* As stat, for the file that a process has open. */
int proc_stat_descriptor(pid_t pid, int fd, struct stat *status);

/* A first thread that has ended shows no memory, although the others still have it. Returns
 * another thread of the process, or else `pid`. */
pid_t proc_other_thread(pid_t pid);
