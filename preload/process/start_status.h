/* What the kernel says about a program that is starting. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define FILTERS_UNKNOWN UINT32_MAX

struct start_status {
    uint32_t filters; /* how many seccomp filters it runs under */
    bool no_new_rights, has_one_pid;
    int32_t parent_pid; /* as /proc counts; 0 if unknown */
    uint64_t rss_bytes;
    uint64_t queued_signals; /* of all the processes of its user */
};

/* It makes only calls that the loader has made too, so it is safe under a filter that we do not
 * know yet. */
struct start_status start_status_read(void);
