/* Which of the report's tables matter in this run, and in what order. */
#pragma once

#include "export/report/rankings.h"

struct section {
    const struct measure *measure; /* or NULL, with `print` */
    void (*print)(struct printer *printer);
    double importance; /* about a share of the run's time or memory, plus one for a finding */
    bool is_memory;
};

struct outline {
    VEC(struct section) sections; /* the most important first, after the leading ones */
    size_t leading;               /* where the computing went, and where the memory is */
    bool has_trivial;             /* some were left out */
};

struct outline outline_of(const struct printer *printer);
