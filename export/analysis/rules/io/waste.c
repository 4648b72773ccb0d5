#include "export/analysis/rules/io/waste.h"

#include "export/base/units.h"

/* The second is lower, since the run also has its idle time and its other programs. */
static const double MIN_SHARE_OF_PROCESS = 0.08, MIN_SHARE_OF_RUN = 0.04;

void find_waste(struct analysis *analysis, const struct subject *subject, struct waste waste)
{
    struct blame blame = {.program = &analysis->program};
    uint64_t all = 0;
    VEC_EACH (row, &subject->totals) {
        const struct model_call_total *total = *row;
        if (total->category != CATEGORY_IO || total->action != waste.action ||
            analysis_ignores(analysis, waste.kind, total->stack))
            continue;
        uint64_t calls = waste.count(analysis, total);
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
        if (culprit->weight >= (double)waste.min_calls && culprit->weight < 0x1p63)
            waste.judge(analysis, subject, &blame, culprit);
    blame_free(&blame);
}

double waste_call_ns(const struct analysis *analysis, const struct model_call_total *total)
{
    struct cost cost = cost_of(&analysis->costs, total);
    bool awaits_peer = file_has_peer(file_kind_of(&analysis->files, total));
    return cost.running_ns + (awaits_peer ? 0 : cost.blocked_ns);
}

void waste_report(struct analysis *analysis, const struct subject *subject,
                  const struct blame *blame, const struct culprit *culprit, enum finding_kind kind,
                  struct saving saving)
{
    struct model_call_total sums = culprit_calls(blame, culprit);
    double share =
        cost_share_of_run(&analysis->costs, culprit->worst->row, saving.saved_ns, sums.threads);
    if (share < MIN_SHARE_OF_RUN ||
        saving.saved_ns <
            MIN_SHARE_OF_PROCESS * cost_of_process_ns(&analysis->costs, subject->process))
        return;
    struct finding finding = {.kind = kind,
                              .process = subject->id,
                              .start_ns = sums.first_ns,
                              .end_ns = sums.last_ns,
                              .amount = sums.count,
                              .severity = severity_of_time(share, saving.saved_ns)};
    finding_accuse(&finding, blame, culprit);
    char *paths = culprit_paths(blame, culprit);
    analysis_add(analysis, finding, "%s  %s took %s; %s would save %u%% of the run: %s",
                 PLACE(analysis->model, finding.frame, culprit->worst->via), saving.calls,
                 DURATION(whole(saving.took_ns)), saving.mending, cost_percent(share), paths);
    free(paths);
}
