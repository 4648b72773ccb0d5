/* Which parts of the threads' stacks are in use. What lies below a stack pointer is old, and its
 * pointers would hide leaks. */
#pragma once

#include "export/scan/graph.h"

enum { ARGUMENT_REGISTERS = 6 };

struct thread_view {
    pid_t tid;
    uint64_t stack_pointer; /* 0 unless all of its pointers are known to be above that */
    uint64_t registers[ARGUMENT_REGISTERS];
};

typedef VEC(struct thread_view) thread_list;

/* Asks the kernel, which knows the stack pointers of the threads that are blocked. If they are
 * `stopping`, it gives them a moment to get there. */
thread_list threads_list(const struct memory *memory, bool stopping);

/* Marks the stacks among the graph's regions, and leaves their dead parts out of its roots.
 * `exit_stack` is where the exiting thread's own frames start, or 0. */
void threads_trim_stacks(struct graph *graph, const thread_list *threads, uint64_t exit_stack);
