/* Finds the title of a process that does not get to record it, as when it computes until it is
 * killed. */
#pragma once

#include "export/proc/probe.h"
#include "export/recording/file.h"

void titles_update(struct recording_file *file, struct recorded_process *process,
                   const struct probe *probe);
