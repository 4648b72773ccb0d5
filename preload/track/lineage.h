/* New threads and processes, exec, and the end of the process. */
#pragma once

#include "preload/track/calls.h"

#define LINEAGE_TYPE(label) CALL_TYPE(label, THREAD, OTHER)

struct child_call {
    struct call call;
    ref child;
    enum child_kind { CHILD_COPY, CHILD_SHARING, CHILD_SPAWNED } kind;
    /* What a child that shares our memory turns off for the while. */
    bool shared;
    ref outer_vfork_child;
    uint32_t categories;
};

/* `path` is the program, for a spawn. */
void child_begin(struct child_call *call, struct call_type *type, enum child_kind kind,
                 const char *path, const struct unwind_origin *origin);
/* In the parent, with the pid or a negative errno, and in a copy of it, with 0. */
void child_end(struct child_call *call, long result);

/* Call after a wait call has reported a child's end. */
void child_reaped(int pid, int wait_status);

void exec_begin(struct call *call, struct call_type *type, int folder_fd, const char *path,
                const struct unwind_origin *origin);
void exec_failed(struct call *call);

/* Returns the state for the new thread, or NULL to create it without us. */
struct thread *thread_call_begin(struct call *call, struct call_type *type,
                                 const struct unwind_origin *origin);
void thread_call_end(struct call *call, struct thread *created, const pthread_t *handle, int error);

/* Whether this is the root, and so about to wait for its trace. */
bool lineage_is_root(void);

/* The last thing that a process does. */
void lineage_exit(int status);
