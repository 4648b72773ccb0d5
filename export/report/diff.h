/* What grew and what shrank between two runs. Rows are matched by names and not by addresses, so
 * the runs may be of different builds. */
#pragma once

#include "export/report/diff_rows.h"
#include "export/report/page.h"

/* Row 0 has the totals. */
struct diff {
    VEC(struct measure) measures; /* in the order of a row's values */
    struct model names;
    diff_rows rows;
    struct map positions;
    uint64_t sample_interval_bytes[DIFF_SIDES]; /* 0 if no block was sampled */
    bool partial, heap_unseen;                  /* in either run */
    const char *unscanned;                      /* why what is lost cannot be compared, or NULL */
    bool is_range;
    bool unsampled; /* either was run without --cpu */
};

void diff_init(struct diff *diff);
/* Call it for each side, in their order. */
void diff_add_run(struct diff *diff, enum diff_side side, const struct model *model);
void diff_free(struct diff *diff);

/* Says which total grew by more than this, and by more than chance explains, or returns NULL. The
 * caller frees it. */
char *diff_excess(const struct diff *diff, double percent);

/* These show the `top` largest changes of each measure. */
void diff_print_text(const struct diff *diff, size_t top, const struct page *page);
void diff_print_json(const struct diff *diff, size_t top, FILE *out);
