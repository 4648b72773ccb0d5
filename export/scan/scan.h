/* The scan of one process for blocks that nothing points to. docs/leaks.md describes the method. */
#pragma once

#include "export/jobs/side_job.h"
#include "export/recording/file.h"
#include "export/recording/scans.h"

struct scan {
    struct recording_file *file;
    ref process;
    pid_t pid;       /* as /proc calls it */
    bool is_running; /* and is not stopped; otherwise it has asked at its exit, and was taken */
    bool has_unlimited_time; /* whatever the setting */
    struct side_job job;
};

/* An exiting process is released as soon as its memory has been read. If it does not come to
 * that, releasing it is left to the caller. `bell` is as for side_job_start. */
void scan_start(struct scan *scan, _Atomic uint32_t *bell);

/* Once its job has ended: adds the result, or the reason why there is none, and frees the job. */
enum scan_outcome scan_finish(struct scan *scan, struct scans *scans);

/* Scans the tree's running processes in turn. One that the earlier scans cover is tried again only
 * if that scan lacked rights or means, which we may have. `scans_all` overrides the setting. */
void scan_running(struct recording_file *file, struct scans *scans, bool scans_all);
