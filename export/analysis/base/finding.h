/* One fault of a run, and the function to fix. */
#pragma once

#include "export/analysis/base/kind.h"
#include "export/analysis/base/trend.h"
#include "export/analysis/path/parts.h"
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
    uint64_t since_ns;         /* when growth began; 0 for other kinds */
    bool estimated;
    enum reach reach;            /* of memory */
    string_id retained_by;       /* of kept memory, as in a scan site; may be 0 */
    const char *advice;          /* in place of its rule's; may be NULL */
    struct path_part waited_for; /* of a stall; its `ns` is 0 if there is none */
    struct trend trend;          /* may be empty */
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
