/* All that the rest of the command knows about a kind of finding. Each is defined in rules/. */
#pragma once

#include "export/model/measures.h"

struct analysis;
struct subject;

struct rule {
    const char *label;  /* starts the finding's line */
    const char *unit;   /* of a finding's amount, and its key in JSON; may be NULL */
    const char *advice; /* what to do next */

    /* The report always has the tables of this source, unless a finding's amount is less than
     * `min_amount_for_table`: its own line then says all that there is to say. SOURCES is none. */
    enum source table;
    uint64_t min_amount_for_table;
    bool shows_stacks; /* without being asked to */
    /* What to call a finding's stretch of time, if a report on that alone shows more; or NULL. */
    const char *span;
    /* It tells what the tracer missed, and accuses nobody. It has no table, and no function. */
    bool is_caveat;

    /* Either may be NULL. Every rule examines the run before any examines a process. */
    void (*examine_run)(struct analysis *analysis);
    void (*examine_process)(struct analysis *analysis, const struct subject *subject);
};
