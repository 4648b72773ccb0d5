/* What the tracer could not record, so that no gate takes its silence for health. */
#include "export/analysis/base/analysis.h"

static void find_unseen(struct analysis *analysis)
{
    VEC_EACH (note, &analysis->model->notes)
        if (note->kind == NOTE_UNSEEN)
            analysis_add(analysis,
                         (struct finding){.kind = FINDING_UNSEEN,
                                          .process = note->process,
                                          .amount = note->message},
                         "%s", model_string(analysis->model, note->message));
}

const struct rule rule_unseen = {
    .label = "UNSEEN",
    .advice = "The figures leave that out; try `strace -f`, `perf` or the language's own tools.",
    .is_caveat = true,
    .examine_run = find_unseen,
};
