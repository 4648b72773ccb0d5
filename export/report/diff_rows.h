/* The rows of a diff: what one function, file or lock amounted to in each of two runs. */
#pragma once

#include "export/model/measures.h"

enum { MAX_DIFF_MEASURES = 16 };

enum diff_side { DIFF_BEFORE, DIFF_AFTER, DIFF_SIDES };

struct diff_row {
    enum sum_by group;
    string_id name;         /* a function, a path or a lock, in the diff's `names` */
    string_id place;        /* the same, with a function's file and line */
    string_id file, module; /* of a function, or of the one that held a lock without a name */
    uint64_t values[MAX_DIFF_MEASURES][DIFF_SIDES];
    uint64_t allocated_bytes; /* in both runs: it tells how many blocks were sampled */
    bool is_in[DIFF_SIDES];
    bool estimated;
    bool shares_name; /* with another row of its group */
};

typedef VEC(struct diff_row) diff_rows;

/* Two builds may keep a function in files and modules of different paths. This joins each row that
 * only the second run has to the most similar one of its name that only the first has. It also sets
 * `shares_name`. */
void diff_rows_pair(diff_rows *rows, const struct model *names);
