/* What the kernel tells of a process's threads. */
#pragma once

#include "export/scan/memory/memory.h"

enum { ARGUMENT_REGISTERS = 6 };

struct thread_view {
    pid_t tid;
    bool is_blocked;
    uint64_t stack_pointer; /* 0 unless all of its pointers are known to be above that */
    uint64_t registers[ARGUMENT_REGISTERS];
};

typedef VEC(struct thread_view) thread_list;

/* Asks the kernel, which knows the stack pointers of the threads that are blocked. If they are
 * `stopping`, it waits until they have had a core on which to get there. */
thread_list threads_list(const struct memory *memory, bool stopping);
