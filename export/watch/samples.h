/* A process's series of samples, in the recording. */
#pragma once

#include "export/proc/probe.h"
#include "export/recording/file.h"

/* What the watcher remembers of one process. It starts zeroed. */
struct sampling {
    uint64_t next_ns;
    uint32_t taken;
    uint64_t own_file_bytes; /* of its RSS, without the recording */
};

/* Takes a sample if one is due. They grow rarer with a process's age, down to about two a second.
 */
void samples_take(struct sampling *sampling, struct recording_file *file,
                  struct recorded_process *process, const struct probe *probe, uint64_t now_ns);

/* What a sample would have now: the recording's pages are left out. 0 if we cannot tell. */
uint64_t samples_rss_bytes(struct sampling *sampling, const struct recording_header *header,
                           struct recorded_process *process, const struct probe *probe);

enum { MAX_SAMPLES = 2048 };

/* Makes room in a full series, and returns the new count. What stays is spread over all the time,
 * and is dense near the end. */
uint32_t samples_thin(struct sample *samples, uint32_t count);
