/* What is wrong with a run, and which function to fix. docs/findings.md gives the rules. */
#pragma once

#include "export/analysis/kind.h"
#include "export/analysis/suppressions.h"
#include "export/analysis/trend.h"
#include "export/model/model.h"

enum reach { REACH_UNKNOWN, REACH_KEPT, REACH_LOST };

struct finding {
    enum finding_kind kind;
    process_id process;        /* may be 0 for FINDING_UNSEEN */
    frame_id frame;            /* in the function to fix; 0 if there is none */
    char *message;             /* one line, without the kind */
    uint64_t amount;           /* in the kind's unit */
    double severity;           /* from 0 to 1, comparable between kinds */
    uint64_t start_ns, end_ns; /* what it covers; both 0 for its process's life */
    bool estimated;
    enum reach reach;      /* of memory */
    string_id retained_by; /* of kept memory, as in a scan site; may be 0 */
    struct trend trend;    /* may be empty */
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

/* Whether it is of one of these kinds, a bit for each. Unreachable growth is a leak too. */
static inline bool finding_is_among(const struct finding *finding, unsigned kinds)
{
    return kinds >> finding->kind & 1 ||
           (finding->reach == REACH_LOST && kinds >> FINDING_LEAK & 1);
}

/* A small leak in code without source lines, which is seldom the user's. */
bool finding_is_minor(const struct model *model, const struct finding *finding);

/* The names on the way from a root to the function to fix, or NULL. Release it with freeargv. */
char **finding_path(const struct model *model, const struct finding *finding);

/* Reads the totals and the counters, but no events. `suppressions` may be NULL. */
void findings_build(const struct model *model, const struct suppressions *suppressions,
                    struct findings *findings);
void findings_free(struct findings *findings);

/* Whether a model that was read without its counters has descriptors or mappings to judge by
 * them. If not, the findings are the same without. */
bool findings_need_counters(const struct model *model);
