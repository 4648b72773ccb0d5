/* A stopped thread that works for us. It gets a stack of ours, and afterwards its errno and its
 * pending dlerror back. */
#pragma once

#include "export/attach/stopped.h"
#include "export/attach/target.h"

enum { BORROWED_DATA_BYTES = 16 << 10 };

struct borrowed {
    struct target *target;
    struct stopped *stopped;
    uint64_t data;  /* room for the calls' arguments */
    bool is_broken; /* a call did not return, so no more are made */

    bool has_lock;
    uint64_t own_stack, errno_address, dlerror_address, dlerror_state;
    int saved_errno;
};

/* Returns false if the process has no room. Call borrowed_end in any case. */
bool borrowed_begin(struct borrowed *borrowed, struct target *target, struct stopped *stopped);
void borrowed_end(struct borrowed *borrowed);

/* Whether a thread is loading or unloading, so that a stop would be in vain. */
bool borrowed_loader_is_busy(const struct target *target);

/* Keeps the other threads from loading and unloading until the end. Returns false if one is at it.
 */
bool borrowed_lock_loader(struct borrowed *borrowed);

/* These return 0 if it is broken. A system call gives a negative errno. */
#define BORROWED_CALL(borrowed, function, ...) \
    borrowed_call(borrowed, function, (const uint64_t[7]){__VA_ARGS__})
#define BORROWED_SYSCALL(borrowed, name, ...) \
    borrowed_syscall(borrowed, (const uint64_t[7]){SYS_##name, __VA_ARGS__})
uint64_t borrowed_call(struct borrowed *borrowed, uint64_t function, const uint64_t arguments[7]);
long borrowed_syscall(struct borrowed *borrowed, const uint64_t arguments[7]);

/* Copies a text to the start of `data`, and returns that. */
uint64_t borrowed_text(struct borrowed *borrowed, const char *text);
