/* Copies the kernel's counters of a process's threads into the recording. A thread cannot read them
 * itself while it has company, nor after it has been killed. */
#pragma once

#include <sys/types.h>

#include "export/recording/file.h"

/* Returns how many threads it read. `pid` is what /proc calls the process. */
uint32_t thread_times_update(struct recording_file *file, struct recorded_process *process,
                             pid_t pid);

/* The same for each process that is alive, before a snapshot. */
void thread_times_update_all(struct recording_file *file);
