/* One look at a process: a copy of its memory, marked from its roots. */
#pragma once

#include "export/recording/file.h"
#include "export/scan/allocator.h"
#include "export/scan/streams.h"
#include "export/scan/threads.h"

struct pass {
    struct memory memory;
    struct scan_guide guide;
    struct graph graph;
    const struct allocator *allocator;
    struct heap heap;
    thread_list threads;
    stream_list streams;
    mapping_list mappings;
    word_list kernels_words, thread_arguments;
};

/* Lists the process's regions. Returns SCAN_DONE if it can go on. Call pass_close in any case. */
enum scan_outcome pass_open(struct pass *pass, const struct recorded_process *process, pid_t pid,
                            const struct allocator *allocator);

/* Reads all that is needed from the process. Set `threads` first. Returns false without room. */
bool pass_copy(struct pass *pass, bool is_running);

/* Needs the process no more. What a dropped stream holds counts as reachable.
 * `exit_frame` is 0 for a running process. */
void pass_mark(struct pass *pass, uint64_t exit_frame);

void pass_close(struct pass *pass);
