/* One thread of another process, held with ptrace, and the calls that we make in it. The caller
 * must have SIGCHLD blocked in all its threads. If it dies during a call, so does the process. */
#pragma once

#include <stddef.h>
#include <sys/user.h>

#include "export/attach/status.h"

#ifdef __x86_64__
enum { STOPPED_IS_SUPPORTED = true };
#else
enum { STOPPED_IS_SUPPORTED = false };
#endif

struct stopped {
    pid_t tid;
    int memory; /* its /proc/PID/mem */
    /* Where it was. The number is CALL_NONE unless it was in that call, or just leaving it. */
    struct system_call call;
    bool was_blocked;
    uint64_t pc;
    uint64_t stack; /* the top of the one that calls run on; at first, its own */

    enum { THREAD_AS_FOUND, THREAD_BORROWED, THREAD_GONE } state;
    struct user_regs_struct registers;
    char vectors[16 << 10];
    size_t vector_bytes;
    uint64_t mask, held_signals;
};

/* Returns 0, or an errno and a thread that runs on: EAGAIN if it was busy with a signal. */
int stopped_catch(struct stopped *stopped, pid_t tid, int memory);

/* Whether it was in a restartable sequence, which must not go on after a call. */
bool stopped_in_sequence(const struct stopped *stopped);

/* Returns false if the function did not return: the process has ended, or the call has crashed, or
 * it was given up as deadlocked. Unless the thread is gone, it can then make other calls. */
bool stopped_call(struct stopped *stopped, uint64_t function, const uint64_t arguments[7],
                  uint64_t *result);

/* Lets it go on as it was. A call that it was blocked in starts again. */
void stopped_release(struct stopped *stopped);
