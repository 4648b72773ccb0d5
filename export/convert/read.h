/* Builds the model from a recording. One conversion serves exit, crash, snapshot and recovery. */
#pragma once

#include "export/convert/base/thrift.h"
#include "export/model/measures.h"
#include "export/modules/code.h"
#include "export/recording/scans.h"

struct reading {
    const struct scans *scans; /* may be NULL */
    bool tree_ended; /* a process whose end nobody saw then ended abruptly, and is not still running
                      */
    uint64_t
        room_bytes; /* detail that would not fit in this much memory is left out, with a note */
    uint64_t file_bytes; /* unless it is 0, the timeline is cut to suit a file of this size */
    enum thrift thrift;
    bool only_totals; /* those of `source`, with the processes and the notes */
    enum source source;
};

/* Fills a model fresh from model_init with whatever can be read; damage sets `run.partial`. Its
 * events may be packed. */
void recording_read(struct recording_file *file, struct code *code, const struct reading *reading,
                    struct model *model);
