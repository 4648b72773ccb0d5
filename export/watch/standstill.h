/* Notices a process in which no thread can ever go on. The recording shows the threads that wait;
 * only the kernel knows whether there are others, and what else could end those waits. */
#pragma once

#include "export/proc/probe.h"
#include "export/recording/file.h"

/* What the watcher remembers of one process. It starts zeroed. */
struct standstill {
    uint64_t next_look_ns;
    uint64_t since,
        next_question; /* in ticks: its latest wait began, and we ask the kernel again */
    uint32_t confirmations;
};

/* Keeps the process's `standstill` up to date. Call it as often as you like. */
void standstill_look(struct standstill *known, const struct recording_file *file,
                     struct recorded_process *process, const struct probe *probe, uint64_t now_ns);
