/* Answers the programs that ask for results through libtrace.h. */
#pragma once

#include "export/recording/scans.h"
#include "export/watch/ahead.h"

struct rendering {
    char *bytes;
    size_t size;
    uint32_t format;
};

/* Start it zeroed but for the pointers. */
struct requests {
    struct recording_file *file;
    struct ahead *ahead;
    const struct scans *scans;
    VEC(struct rendering) kept; /* the latest for each request record */
    struct map kept_by_record;
};

void requests_answer(struct requests *requests);
