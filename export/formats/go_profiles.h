/* The profiles of Go's runtime, and which of our totals stand for each. Scrapers and their stores
 * know a profile by the names of its values and of its period. */
#pragma once

#include "export/formats/pprof_writer.h"
#include "export/model/measures.h"

enum { GO_VALUES = 4 };

struct go_profile {
    const char *name;     /* under /debug/pprof/ */
    const char *exported; /* the --profile that it shows by default, or NULL if it is empty */
    enum source source;
    const char *period;
    enum unit period_unit;
    struct go_value {
        const char *name; /* NULL past the last */
        size_t offset;    /* in struct amounts */
        enum unit unit;
        bool is_in_use; /* it can fall; the others only add up */
    } values[GO_VALUES + 1];
    const char *shown_first; /* the value that pprof should choose, if not the last */
};

/* Up to one without a name. */
extern const struct go_profile go_profiles[];

static inline int64_t go_value_of(const struct go_value *value, const struct amounts *amounts)
{
    return (int64_t)amount_of(amounts, &(struct amount){.offset = value->offset});
}

/* What one sample stands for. */
void go_profile_put_period(const struct go_profile *profile, const struct model *model,
                           struct pprof *pprof);
