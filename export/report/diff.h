/* What grew and what shrank between two runs. Rows are matched by name, so the runs may be of
 * different builds. */
#pragma once

#include "export/report/page.h"

enum diff_group { DIFF_TOTAL, DIFF_SITE, DIFF_FILE, DIFF_LOCK, DIFF_GROUPS };

enum diff_measure {
    DIFF_LEAKED_BYTES,
    DIFF_PEAK_BYTES,
    DIFF_ALLOCATED_BYTES,
    DIFF_ALLOCATIONS,
    DIFF_MAPPED_BYTES,
    DIFF_OPEN_DESCRIPTORS,
    DIFF_IO_CALLS,
    DIFF_READ_BYTES,
    DIFF_WRITTEN_BYTES,
    DIFF_LOCK_WAIT_NS,
    DIFF_MEASURES,
};

enum diff_side { DIFF_BEFORE, DIFF_AFTER, DIFF_SIDES };

struct diff_row {
    enum diff_group group;
    string_id name;  /* a function, a path or a lock, in the diff's `names` */
    string_id place; /* the same, with a function's file and line */
    uint64_t values[DIFF_MEASURES][DIFF_SIDES];
    bool estimated;
};

/* Row 0 has the totals. */
struct diff {
    struct model names;
    VEC(struct diff_row) rows;
    struct map positions;
    bool partial, heap_unseen; /* in either run */
};

void diff_init(struct diff *diff);
void diff_add_run(struct diff *diff, enum diff_side side, const struct model *model);
void diff_free(struct diff *diff);

/* Says which total grew by more than this, and by more than chance explains, or returns NULL. The
 * caller frees it. */
char *diff_excess(const struct diff *diff, double percent);

/* These show the `top` largest changes of each measure. */
void diff_print_text(const struct diff *diff, size_t top, const struct page *page);
void diff_print_json(const struct diff *diff, size_t top, FILE *out);
