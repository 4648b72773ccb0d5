/* Finds the title of a process that does not get to record it, as when it computes until it is
 * killed. */
#pragma once

#include "export/recording/file.h"
#include "export/watch/probe.h"

void titles_update(struct recording_file *file, struct recorded_process *process,
                   const struct probe *probe);
