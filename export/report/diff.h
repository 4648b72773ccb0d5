/* What grew and what shrank between two runs. Rows are matched by name, so the runs may be of
 * different builds. */
#pragma once

#include "export/model/measures.h"
#include "export/report/page.h"

enum { MAX_DIFF_MEASURES = 16 };

enum diff_side { DIFF_BEFORE, DIFF_AFTER, DIFF_SIDES };

struct diff_row {
    enum diff_group group;
    string_id name;  /* a function, a path or a lock, in the diff's `names` */
    string_id place; /* the same, with a function's file and line */
    uint64_t values[MAX_DIFF_MEASURES][DIFF_SIDES];
    uint64_t allocated_bytes; /* in both runs: it tells how many blocks were sampled */
    bool estimated;
};

/* Row 0 has the totals. */
struct diff {
    VEC(struct measure) measures; /* in the order of a row's values */
    struct model names;
    VEC(struct diff_row) rows;
    struct map positions;
    bool partial, heap_unseen; /* in either run */
    const char *unscanned;     /* why what is lost cannot be compared, or NULL */
    bool is_range;
    bool unsampled; /* either was run without --cpu */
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
