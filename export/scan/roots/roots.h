/* The memory from which pointers are followed: all of the program's that is not its heap. */
#pragma once

#include "export/recording/scans.h"
#include "export/scan/graph/graph.h"

/* Variables come first, so that a block's path starts at one if any leads to it, and stacks last.
 */
typedef VEC(struct root_range {
    struct range range;
    enum root_kind kind;
    bool is_code;
}) root_list;

/* For a whole graph, whose `no_roots` are all there. */
root_list roots_list(struct graph *graph, const struct scan_guide *guide, const range_list *stacks);

/* The pointers that the program has left with the kernel: with epoll, and with timers. */
word_list roots_in_kernel(const struct memory *memory);
