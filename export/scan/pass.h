/* One look at a process: its blocks, marked from its roots. */
#pragma once

#include "export/recording/file.h"
#include "export/scan/allocators/allocator.h"
#include "export/scan/graph/marks.h"
#include "export/scan/memory/threads.h"
#include "export/scan/roots/streams.h"

struct pass {
    struct memory memory;
    struct scan_guide guide;
    struct graph graph;
    struct marks marks;
    const struct allocator *allocator;
    struct heap heap;
    thread_list threads;
    stream_list streams;
    uint64_t doubtful_bytes; /* in an attach: lost, unless a register points to them */
    bool is_undecided;       /* some blocks are reached only from the heap's `possible_blocks` */
};

/* Lists the process's regions. Returns SCAN_DONE if it can go on. Call pass_close in any case. */
enum scan_outcome pass_open(struct pass *pass, const struct recorded_process *process, pid_t pid,
                            const struct allocator *allocator);

/* Reads the process. Set `threads` and the memory's deadline first. What a dropped stream holds
 * counts as reachable. `exit_frame` is 0 if no thread is in exit. */
void pass_mark(struct pass *pass, uint64_t exit_frame, bool is_running);

void pass_close(struct pass *pass);
