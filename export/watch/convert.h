/* From a recording to a trace or another result, for an exit, a snapshot or a recovery, and whoever
 * asks. The work is a job, and one that runs out of memory is tried again with less detail. */
#pragma once

#include "export/convert/read.h"
#include "export/jobs/side_job.h"
#include "export/watch/conversion.h"

struct conversion_outcome {
    bool is_made;
    int cause; /* otherwise: an errno, and the message */
    struct error error;
};

/* Start it zeroed but for the first three. */
struct converter {
    struct recording_file *file;
    struct code *code;
    struct conversion conversion;

    enum thrift thrift;
    struct side_job job;
    struct conversion_outcome outcome;
    char *bytes; /* of a product in memory, which the caller frees */
    size_t size;
};

/* Starts an attempt. `code` must be the caller's during the call. `bell` is as for side_job_start.
 */
void converter_start(struct converter *converter, _Atomic uint32_t *bell);

/* Once the attempt's job has ended. Returns false if there should be another. Otherwise the outcome
 * is set, and the summary has been written. */
bool converter_finish(struct converter *converter);

/* All of that, for a caller that can wait. */
bool convert(struct recording_file *file, struct code *code, const struct conversion *conversion,
             struct error *error);

/* Where the recording wants its trace, or, if it is another user's, a name in the
 * current folder. */
char *convert_default_path(const struct recording_file *file);

/* How the watcher should name a file in `folder`, which it opened at its start. Once another user
 * has the recording, a folder on the way may be a link: so this may change the working folder. */
const char *convert_safe_path(const struct recording_file *file, int folder, const char *path);

/* Removes the file, if `path` still names it. */
void convert_remove_recording(const struct recording_file *file, const char *path);
