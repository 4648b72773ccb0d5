/* New threads and processes, and exec. */
#pragma once

#include "preload/calls/calls.h"
#include "preload/life/handler_fork.h"

#define LINEAGE_TYPE(label) CALL_TYPE(label, THREAD, OTHER)

struct child_call {
    struct call call;
    ref child;
    struct handler_fork in_handler;
    enum child_kind { CHILD_COPY, CHILD_SHARING, CHILD_SPAWNED } kind;
};

/* Starts the record of a child, and returns it or 0. `path` is the program, for a spawn. */
ref child_expect(enum child_kind kind, const char *path);
/* Completes that record, or withdraws it if `pid` is not positive. */
void child_started(ref child, long pid);

/* These do the same, and put the call on the timeline. */
void child_begin(struct child_call *call, struct call_type *type, enum child_kind kind,
                 const char *path, const struct unwind_origin *origin);
/* In a sharing child, which borrows our state. */
void child_runs(const struct child_call *call);
/* In the parent, with the pid or a negative errno, or 0 if the pid is not known. */
void child_end(struct child_call *call, long result);

/* The same for a call that also returns in the child, with 0. */
void fork_begin(struct child_call *call, struct call_type *type,
                const struct unwind_origin *origin);
void fork_end(struct child_call *call, long result);

/* Ends a wait call. `error` is an errno or 0, and `pid` is the child that has ended, or 0. */
void child_wait_end(struct call *call, int error, int pid, int wait_status);

void exec_begin(struct call *call, struct call_type *type, int folder_fd, const char *path,
                char *const *environment, const struct unwind_origin *origin);
void exec_failed(struct call *call);

/* Returns the state for the new thread, or NULL to create it without us. */
struct thread *thread_call_begin(struct call *call, struct call_type *type,
                                 const struct unwind_origin *origin);
void thread_call_end(struct call *call, struct thread *created, const pthread_t *handle, int error);

/* The record of whoever is calling, which may be a child on our memory; or NULL. */
struct recorded_process *lineage_calling_process(void);
