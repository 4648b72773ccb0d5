/* What is wrong with a run, and which function to fix. docs/findings.md says what each finding
 * means; each rule's file names its thresholds. */
#pragma once

#include "export/analysis/base/finding.h"
#include "export/analysis/base/rule.h"
#include "export/analysis/base/suppressions.h"

extern const struct rule *const finding_rules[FINDING_KINDS];

static inline const struct rule *finding_rule(const struct finding *finding)
{
    return finding_rules[finding->kind];
}

/* The sources whose tables bear it out, a bit for each. */
unsigned finding_tables(const struct finding *finding);

/* Whether it is of one of these kinds, a bit for each. Unreachable growth is a leak too. */
static inline bool finding_is_among(const struct finding *finding, unsigned kinds)
{
    return kinds >> finding->kind & 1 ||
           (finding->reach == REACH_LOST && kinds >> FINDING_LEAK & 1);
}

/* Lost blocks that had no stack, and so match no suppression. */
static inline bool finding_is_unnamed_leak(const struct finding *finding)
{
    return finding->kind == FINDING_LEAK && !finding->frame;
}

/* A small leak in code without source lines, which is seldom the user's. */
bool finding_is_minor(const struct model *model, const struct finding *finding);

/* The names on the way from a root to the function to fix, or NULL. Release it with freeargv. */
char **finding_path(const struct model *model, const struct finding *finding);

/* Reads the totals and the counters, but no events. `suppressions` may be NULL. */
void findings_build(const struct model *model, const struct suppressions *suppressions,
                    struct findings *findings);
void findings_free(struct findings *findings);

/* Whether a model that was read without its counters has descriptors, mappings or a heap's peak to
 * judge by them. If not, the findings are the same without. */
bool findings_need_counters(const struct model *model);

static inline const char *finding_advice(const struct finding *finding)
{
    return finding->advice ? finding->advice : finding_rule(finding)->advice;
}
