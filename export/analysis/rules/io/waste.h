/* What small-io and reopen share: system calls that a buffer, or an open file, would have saved. */
#pragma once

#include "export/analysis/base/analysis.h"

struct waste {
    enum finding_kind kind;
    enum action action;
    /* How many of the total's calls are of the wasteful kind. */
    uint64_t (*count)(const struct analysis *analysis, const struct model_call_total *total);
    uint64_t min_calls;
    /* Is given each function whose wasteful calls are that many. */
    void (*judge)(struct analysis *analysis, const struct subject *subject,
                  const struct blame *blame, const struct culprit *culprit);
};

void find_waste(struct analysis *analysis, const struct subject *subject, struct waste waste);

/* The time that these calls kept their threads from other work. A wait for the other end of a pipe
 * or a socket would remain, however few the calls were. */
double waste_call_ns(const struct analysis *analysis, const struct model_call_total *total);

struct saving {
    double took_ns, saved_ns; /* of the culprit's calls; by mending it */
    const char *calls;        /* such as "12 writes" */
    const char *mending;      /* such as "a buffer" */
};

/* Adds a finding of this kind if the saving is a noticeable share of the run. */
void waste_report(struct analysis *analysis, const struct subject *subject,
                  const struct blame *blame, const struct culprit *culprit, enum finding_kind kind,
                  struct saving saving);
