#include "export/analysis/rules/waste.h"

static const double MIN_TIME_SHARE = 0.002; /* of the process's life */

void find_waste(struct analysis *analysis, const struct subject *subject, struct waste waste)
{
    struct blame blame = {.program = &analysis->program};
    uint64_t all = 0;
    VEC_EACH (row, &subject->totals) {
        const struct model_call_total *total = *row;
        if (total->category != CATEGORY_IO || total->action != waste.action ||
            analysis_ignores(analysis, waste.kind, total->stack))
            continue;
        uint64_t calls = waste.is_wasteful(analysis, total) ? total->count : 0;
        all += calls;
        VEC_PUSH(&blame.suspects, call_suspect(total, (double)calls));
    }
    if (all >= waste.min_calls) {
        blame_assign(&blame);
        /* The others have only served as evidence. */
        VEC_KEEP_IF(suspect, &blame.suspects, suspect->weight > 0);
        blame_group(&blame, BY_FUNCTION);
    }
    VEC_EACH (culprit, &blame.culprits)
        if (culprit->weight >= (double)waste.min_calls && culprit->weight < 0x1p63 &&
            (double)culprit_calls(&blame, culprit).total_ns >=
                MIN_TIME_SHARE * (double)subject->lifetime_ns)
            waste.judge(analysis, subject, &blame, culprit);
    blame_free(&blame);
}
