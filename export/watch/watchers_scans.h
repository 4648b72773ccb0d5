/* How a command gets a snapshot's scans from the watcher. Only the watcher has the scans of the
 * processes that have ended, and under Yama only it may read those that run.
 *
 * The command asks as a program does, through a request in the recording, so that no namespace is
 * in the way. REQUEST_SCANS has `scans_format` in `format`, and an enum snapshot in `bytes`. The
 * answer is a size in `bytes`, and REQUEST_COPY fetches that much. */
#pragma once

#include "export/recording/file.h"
#include "export/watch/conversion.h"

/* Adds nothing if there is no watcher, if it is stuck, or if it is of another release. */
void watchers_scans_fetch(struct recording_file *file, enum snapshot snapshot, struct scans *scans);
