/* Which parts of the threads' stacks are in use. What lies below a stack pointer is old, as is all
 * that an ended thread has left, and its pointers would hide leaks. */
#pragma once

#include "export/scan/graph/graph.h"
#include "export/scan/memory/threads.h"

/* Returns the stacks, merged, and leaves their dead parts out of the roots of a whole graph.
 * `exit_stack` is where the exiting thread's own frames start, or 0. */
range_list stacks_trim(struct graph *graph, const thread_list *threads,
                       const thread_words_list *known, uint64_t exit_stack);
