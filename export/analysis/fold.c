#include "export/analysis/fold.h"

#include "export/analysis/findings.h"
#include "export/base/numbers.h"
#include "symbolize/base/memory.h"

enum reason { ROOT, LONGEST, BUSIEST, MOST_RSS, MOST_HEAP, KILLED, FAILED, NEWEST, REASONS };

/* Of two with one score the later is kept, and none with 0. */
static uint64_t score_of(const struct model *model, process_id id, enum reason reason)
{
    const struct model_process *process = &model->processes.items[id];
    const uint64_t scores[REASONS] = {
        [ROOT] = process->pid == model->processes.items[1].pid,
        [LONGEST] = time_between(process->start_ns, process->end_ns),
        [BUSIEST] = process->cpu_ns,
        [MOST_RSS] = process->peak_rss_bytes,
        [MOST_HEAP] = process->heap.peak_bytes,
        [KILLED] = process->end == END_SIGNAL || process->end == END_ABRUPT,
        [FAILED] = process->end == END_EXIT && process->end_code,
        [NEWEST] = process->end_ns,
    };
    return process->is_group ? 0 : scores[reason];
}

struct candidate {
    uint64_t score;
    process_id id;
};

static int compare_candidates(const void *left, const void *right)
{
    const struct candidate *a = left, *b = right;
    return a->score != b->score ? COMPARE(b->score, a->score) : COMPARE(b->id, a->id);
}

static void keep_best(const struct model *model, enum reason reason, bool *kept)
{
    VEC(struct candidate) candidates = {0};
    for (process_id id = 1; id < model->processes.count; id++)
        VEC_PUSH(&candidates, (struct candidate){score_of(model, id, reason), id});
    VEC_SORT(&candidates, compare_candidates);
    for (size_t i = 0; i < KEPT_FOR_EACH_REASON && i < candidates.count; i++)
        kept[candidates.items[i].id] |= candidates.items[i].score > 0;
    VEC_FREE(&candidates);
}

/* What was unseen is told by a note, which outlasts its process. */
static void keep_faulty(const struct model *model, bool *kept)
{
    struct findings findings;
    findings_build(model, NULL, &findings);
    VEC_EACH (finding, &findings.list)
        kept[finding->process] |= !finding_rule(finding)->is_caveat;
    for (size_t i = 0; i < KEPT_FOR_EACH_REASON && i < findings.others.count; i++)
        kept[findings.others.items[i]] = true;
    findings_free(&findings);
}

void model_fold_processes(struct model *model)
{
    size_t count = model->processes.count - model->groups.count;
    if (count - 1 <= MAX_UNFOLDED_PROCESSES)
        return;
    bool *kept = xcalloc(model->processes.count, sizeof *kept);
    kept[1] = true;
    for (enum reason reason = 0; reason < REASONS; reason++)
        keep_best(model, reason, kept);
    keep_faulty(model, kept);
    model_fold(model, kept);
    free(kept);
    string_id message = model_add_format(
        model,
        "%s short processes are folded by program: they have no tracks, but the totals have them",
        COUNT(count - (model->processes.count - model->groups.count)));
    model_add_note(model, NOTE_LIMIT, 0, message);
}
