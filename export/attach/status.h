/* What /proc says about a thread that matters for attaching. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

enum { FILTERS_NOT_TOLD = -1 }; /* before Linux 5.9 */

struct thread_status {
    char state;
    pid_t process, tracer;
    bool has_our_ids; /* all its user and group ids are our effective ones */
    uid_t user;
    bool has_memory, has_shadow_stack, may_trace_any;
    int seccomp_mode, filters;
    uint32_t threads;
    uint64_t caught_signals;
};

/* Returns false if there is no such thread. */
bool status_read(pid_t tid, struct thread_status *status);

/* A system call, and its first six arguments. */
struct system_call {
    long number;
    uint64_t arguments[6];
};

enum { CALL_NONE = -1, CALL_RUNS = -2 };

/* What a thread is blocked in, without stopping it. The number may be one of those two. */
struct system_call status_call(pid_t tid);
