/* What the kernel says about another process. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "preload/format/times.h"

struct probe {
    pid_t pid;
    int pidfd;           /* -1 on kernels without them, and when descriptors run short */
    uint64_t start_time; /* as /proc gives it, or 0; without a pidfd it tells a reused pid */
};

/* Returns false if the process that had this pid at that time on CLOCK_BOOTTIME is gone. */
bool probe_open(struct probe *probe, pid_t pid, uint64_t alive_at_ns);
void probe_close(struct probe *probe);

bool probe_has_ended(const struct probe *probe);

/* Of a process that has ended. Returns false if its parent has reaped it and the kernel is too old
 * to remember. */
bool probe_wait_status(const struct probe *probe, int *status);

/* Its state as /proc gives it, such as 'Z' for a zombie; or 0 if the parent has no such child. */
char probe_child_state(pid_t pid, pid_t parent);

struct usage {
    uint64_t cpu_ns, system_ns, rss_bytes, file_rss_bytes;
};

bool probe_usage(const struct probe *probe, struct usage *usage);

/* Fills the buffer with as many of its arguments as fit, each with a NUL after it. */
bool probe_command_line(const struct probe *probe, char *text, size_t capacity);

/* Where they are in its memory, or 0 if we may not know. */
uint64_t probe_arguments_address(const struct probe *probe);

/* 0 if we cannot tell. */
uint64_t probe_page_faults(pid_t pid);

/* Whether it has ever waited for a child to its end. */
bool probe_has_reaped(pid_t pid);

bool probe_thread(pid_t pid, pid_t tid, struct schedstat *stat);

/* Zeroed if we cannot tell. */
struct census {
    char state; /* of the first thread */
    uint64_t threads, caught_signals;
};

struct census probe_census(const struct probe *probe);

/* Whether the process has a descriptor for the same file as our `fd`, or we cannot tell. */
bool probe_shares_file(const struct probe *probe, int fd);
