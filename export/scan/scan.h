/* The scan for blocks that nothing points to. docs/leaks.md describes the method. */
#pragma once

#include "export/recording/file.h"
#include "export/recording/scans.h"

/* Scans the processes that have asked for it as they exit, and lets each go on as soon as its
 * memory has been copied. */
void scan_exiting(struct recording_file *file, struct scans *scans);

/* Scans the tree's running processes, which are not stopped. `scans_all` overrides the setting. */
void scan_running(struct recording_file *file, struct scans *scans, bool scans_all);
