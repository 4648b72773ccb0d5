/* Scans the processes that ask for it as they exit, one at a time and the oldest request first. */
#pragma once

#include "export/scan/scan.h"
#include "export/watch/symbolizer.h"

struct exit_scans {
    struct recording_file *file;
    struct symbolizer *symbolizer;
    struct scans results;
    uint64_t asked_count, done_count;

    VEC(struct exit_request {
        ref process;
        uint64_t work_before_ns;
    })
    queue;
    size_t queue_done;
    struct scan scan; /* its process is 0 between two */
    bool is_second_try;
    uint64_t work_ns, job_ns; /* the processor time of all scans, and of the latest job */
};

void exit_scans_open(struct exit_scans *scans, struct recording_file *file,
                     struct symbolizer *symbolizer);

/* Takes in new requests and the result of a scan that has ended, and starts the next if it `may`.
 */
void exit_scans_advance(struct exit_scans *scans, bool may_start);

/* Whether a process waits for its turn. */
static inline bool exit_scans_are_behind(const struct exit_scans *scans)
{
    return scans->queue_done < scans->queue.count;
}
