/* Answers the programs that ask for results through libtrace.h, and the commands that ask for
 * scans. */
#pragma once

#include "export/watch/background_conversion.h"

struct rendering {
    char *bytes;
    size_t size;
    uint32_t format;
};

/* Start it zeroed but for the pointers. */
struct requests {
    struct recording_file *file;
    struct background_conversion *background;
    const struct scans *scans;
    bool only_scans; /* the program may name no file for us to write */

    VEC(ref) waiting;           /* for a conversion, the oldest first */
    bool is_converting;         /* for the first of those */
    char *path;                 /* of that one */
    VEC(struct rendering) kept; /* the latest for each request record */
    struct map kept_by_record;
};

/* Answers what can be answered now, and begins the next conversion if it `may`. */
void requests_advance(struct requests *requests, bool may_begin);
