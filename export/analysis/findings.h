/* What is wrong with a run, and which function to fix. docs/findings.md gives the rules. */
#pragma once

#include "export/analysis/kind.h"
#include "export/analysis/suppressions.h"
#include "export/analysis/trend.h"
#include "export/model/model.h"

struct finding {
    enum finding_kind kind;
    process_id process; /* may be 0 for FINDING_UNSEEN */
    frame_id frame;     /* in the function to fix; 0 if there is none */
    char *message;      /* one line, without the kind */
    uint64_t amount;    /* in the kind's unit */
    double severity;    /* from 0 to 1, comparable between kinds */
    bool estimated;
    struct trend trend; /* may be empty */
    VEC(struct finding_stack {
        stack_id stack;
        char *caption; /* may be NULL */
    })
    stacks; /* the heaviest, or those of a deadlock's threads */
};

struct findings {
    VEC(struct finding) list; /* most serious first */
    VEC(process_id) others;   /* that share one of those faults, the worst first */
};

/* Reads the totals and the counters, but no events. `suppressions` may be NULL. */
void findings_build(const struct model *model, const struct suppressions *suppressions,
                    struct findings *findings);
void findings_free(struct findings *findings);

/* Whether a model that was read without its counters has descriptors or mappings to judge by
 * them. If not, the findings are the same without. */
bool findings_need_counters(const struct model *model);
