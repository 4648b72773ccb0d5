/* What to make of a recording. */
#pragma once

#include <stdio.h>

#include "export/recording/scans.h"
#include "preload/format/layout.h"

enum product {
    PRODUCT_TRACE, /* at `path`, in Chrome's format if that ends in .json; and the summary */
    /* The next three are for libtrace.h, and the first of them for unattended traces too. Their
     * reports cover the latest capture, if that has a tag. */
    PRODUCT_FILE,    /* in `format`, at `path` */
    PRODUCT_FOLDER,  /* a file in each format, under `path` */
    PRODUCT_BYTES,   /* in `format`, in memory */
    PRODUCT_SCANS,   /* only the scans, in memory, for a command that makes a snapshot */
    PRODUCT_PROFILE, /* for `scrape`, in memory; only the totals are read */
};

struct conversion {
    enum product product;
    enum result_format format;
    const char *path;
    const char *shown_path; /* how the summary names it, if differently */
    bool program_chose_path;
    FILE *summary; /* may be NULL */
    const struct scrape *scrape;
    bool is_modest;         /* it leaves half of the room for the program to grow in */
    bool is_file_in_memory; /* a modest one then cuts the file to a small share of the room */

    bool tree_ended;
    const struct scans *scans; /* may be NULL */
    /* A snapshot first takes a look at the running processes. */
    enum snapshot {
        NO_SNAPSHOT,
        SNAPSHOT_WITHOUT_SCANS,
        SNAPSHOT_WITH_SCANS, /* as the run's setting allows; they add to `scans` */
        SNAPSHOT_WITH_ALL_SCANS,
    } snapshot;
};
