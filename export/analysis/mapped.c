/* Growth and peaks in memory that the program maps for itself. Mappings have no history by stack,
 * so the process's counter gives the shape, and the totals say whose they are. */
#include <stdio.h>

#include "export/analysis/analysis.h"
#include "export/base/units.h"

enum { MIN_GROWTH_BYTES = 1 * MB, MIN_PEAK_BYTES = 16 * MB, MIN_CALLS = 6 };

static void report(struct analysis *analysis, const struct lineup *lineup,
                   const struct culprit *culprit, struct finding finding, const char *remark)
{
    const struct model_call_total *worst = culprit->worst->row;
    uint64_t calls = culprit_calls(lineup, culprit).count;
    finding_accuse(&finding, lineup, culprit);
    analysis_add(analysis, finding, "%s  %s mapped%s%s outside malloc, in %s call%s, %s",
                 PLACE(analysis->model, finding.frame, culprit->worst->via), BYTES(finding.amount),
                 worst->object ? " from " : "", model_string(analysis->model, worst->object),
                 COUNT(calls), PLURAL(calls), remark);
}

static void line_up(struct lineup *lineup, const struct analysis *analysis,
                    const struct subject *subject, enum finding_kind kind, bool at_end)
{
    const struct model *model = analysis->model;
    VEC_EACH (row, &subject->totals) {
        const struct model_call_total *total = *row;
        if (total->category != CATEGORY_MMAP || !total->live_peak ||
            analysis_ignores(analysis, kind, total->stack))
            continue;
        /* What an allocator maps is judged as heap, and a file's pages can be dropped. */
        if (stack_is_runtimes_own(model, total->stack) || (kind == FINDING_PEAK && total->object))
            continue;
        double guilt = (double)(at_end ? total->live : total->live_peak);
        if (kind == FINDING_GROWTH)
            guilt *= subject_progress(subject, total->last_ns);
        else if (!at_end)
            guilt -= (double)total->live;
        struct suspect suspect = call_suspect(total, guilt);
        suspect.volume = (double)total->bytes;
        suspect.blocks = (double)total->count;
        VEC_PUSH(&lineup->suspects, suspect);
    }
    lineup_blame(lineup);
    lineup_group(lineup, BY_FUNCTION);
}

static bool find_growth(struct analysis *analysis, const struct subject *subject,
                        const struct trend *trend)
{
    struct climb climb = trend_climb(trend);
    bool steady = climb_is_steady(&climb, 0);
    if (climb.gain < MIN_GROWTH_BYTES || !(steady || climb_is_doubling(&climb)))
        return false;
    struct lineup lineup = {.program = &analysis->program};
    line_up(&lineup, analysis, subject, FINDING_GROWTH, !climb.cleaned_up);
    bool found = false;
    VEC_EACH (culprit, &lineup.culprits) {
        struct call_sums sums = culprit_calls(&lineup, culprit);
        const struct model_call_total *worst = culprit->worst->row;
        uint64_t bytes = climb.cleaned_up ? sums.live_peak : sums.live;
        /* One region that doubles has left its earlier sizes behind. */
        bool doubles = sums.bytes >= bytes + bytes / 4 && worst->count >= 4;
        if (culprit->guilt < climb.gain / 4 || (steady ? sums.count < MIN_CALLS : !doubles) ||
            subject_is_brief_command(analysis, subject, culprit->worst->frame, (double)bytes))
            continue;
        report(analysis, &lineup, culprit,
               (struct finding){.kind = FINDING_GROWTH,
                                .process = subject->id,
                                .amount = bytes,
                                .severity = severity_between((double)bytes, 256 * KB, 256 * MB),
                                .trend = *trend},
               climb.cleaned_up ? "growing until the final clean-up" : "still growing");
        found = true;
    }
    lineup_free(&lineup);
    return found;
}

/* Only the resident size tells whether mapped pages were ever used. */
static void find_peak(struct analysis *analysis, const struct subject *subject,
                      const struct trend *trend)
{
    const struct model_process *process = subject->process;
    if (process->peak_rss_bytes < MIN_PEAK_BYTES ||
        process->peak_rss_bytes / 2 < process->heap.peak_bytes)
        return;
    bool killed =
        process->end == END_ABRUPT || (process->end == END_SIGNAL && process->end_code == 9);
    struct lineup lineup = {.program = &analysis->program};
    line_up(&lineup, analysis, subject, FINDING_PEAK, killed);
    const struct culprit *top = lineup.culprits.items;
    if (top && top->guilt >= MIN_PEAK_BYTES && top->guilt >= (double)process->peak_rss_bytes / 3) {
        struct call_sums sums = culprit_calls(&lineup, top);
        double bytes = (double)(killed ? sums.live : sums.live_peak);
        double share = trend_share_above(trend, trend_max(trend) - bytes / 2);
        bool passing =
            (trend_max(trend) < bytes / 2 || share <= 0.6) && (double)sums.bytes <= 4 * bytes;
        char remark[80];
        snprintf(remark, sizeof remark, "%s; RSS peaked at %s",
                 killed ? "when it died" : "for a while", BYTES(process->peak_rss_bytes));
        if (passing && bytes <= 4 * (double)process->peak_rss_bytes &&
            !(program_is_installed(&analysis->program, top->worst->frame) &&
              subject_is_brief_command(analysis, subject, top->worst->frame, bytes)))
            report(analysis, &lineup, top,
                   (struct finding){.kind = FINDING_PEAK,
                                    .process = subject->id,
                                    .amount = whole(bytes),
                                    .severity = severity_between(bytes, 2 * MB, 1024.0 * MB),
                                    .trend = *trend},
                   remark);
    }
    lineup_free(&lineup);
}

void find_mapped_memory(struct analysis *analysis, const struct subject *subject)
{
    struct trend trend = trend_of_counter(subject->counters[COUNTER_MAPPED],
                                          subject->process->start_ns, subject->active_end_ns);
    if (trend.count && !find_growth(analysis, subject, &trend))
        find_peak(analysis, subject, &trend);
}
