/* One of Go's profiles, of a tree that is running.
 *
 * The processes of a program are added up, and its name is the only label. A scraper makes a series
 * of each set of labels, and subtracts one scrape from the next: pids would multiply the series,
 * and a name that changes would count all that came before it again. */
#pragma once

#include "export/formats/go_profiles.h"

struct scrape {
    const struct go_profile *profile;
    bool makes_baseline; /* in place of a profile */
    char *baseline;      /* if not NULL, the profile has only what has changed since */
    size_t baseline_bytes;
};

/* Returns 0 or a negative errno. */
int scrape_write(const struct model *model, const struct scrape *scrape, FILE *out);
