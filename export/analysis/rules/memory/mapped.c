#include "export/analysis/rules/memory/mapped.h"

#include <signal.h>
#include <stdio.h>

#include "export/analysis/base/service.h"
#include "export/analysis/rules/memory/lost_mappings.h"
#include "export/analysis/rules/memory/memory.h"
#include "export/analysis/rules/memory/rise.h"
#include "export/analysis/rules/memory/serving.h"
#include "export/base/units.h"
#include "export/model/scripts.h"

enum { MIN_GROWTH_BYTES = 1 * MB, MIN_PEAK_BYTES = 16 * MB, MIN_CALLS = 6 };
enum { MAX_MAPPED_TO_RSS_RATIO = 4 };

static const double MIN_GAIN_SHARE = 0.25, MAX_TIME_NEAR_PEAK = 0.6;

static void report(struct analysis *analysis, const struct blame *blame,
                   const struct culprit *culprit, struct finding finding, const char *remark)
{
    const struct model_call_total *worst = culprit->worst->row;
    uint64_t calls = culprit_calls(blame, culprit).count;
    finding_accuse(&finding, blame, culprit);
    bool hidden = script_is_arena(&analysis->model->frames.items[finding.frame]);
    analysis_add(analysis, finding, "%s  %s mapped%s%s outside malloc, in %s call%s, %s%s",
                 PLACE(analysis->model, finding.frame, culprit->worst->via), BYTES(finding.amount),
                 worst->object ? " from " : "", model_string(analysis->model, worst->object),
                 COUNT(calls), PLURAL(calls), remark,
                 hidden ? "; PYTHONMALLOC=malloc would name the line" : "");
}

/* The scan does not tell one stack's files apart, so each row gets its share of what is untouched.
 */
static struct map count_live_kilobytes(const struct subject *subject)
{
    struct map by_stack = {0};
    VEC_EACH (row, &subject->totals)
        if ((*row)->category == CATEGORY_MMAP)
            *map_slot(&by_stack, (*row)->stack) += (uint32_t)((*row)->live / KB);
    return by_stack;
}

static double untouched_bytes(const struct subject *subject, const struct map *live_kilobytes,
                              const struct model_call_total *total)
{
    double all = fmax((double)map_get(live_kilobytes, total->stack) * KB, 1);
    return (double)subject_scan(subject, total->stack)->untouched_mapped_bytes *
           fmin((double)total->live / all, 1);
}

static uint64_t touched_of(const struct subject *subject, const struct blame *blame,
                           const struct culprit *culprit, uint64_t bytes)
{
    struct map live = count_live_kilobytes(subject);
    double untouched = 0;
    for (EACH_SUSPECT(suspect, blame, culprit))
        untouched += untouched_bytes(subject, &live, suspect->row);
    map_free(&live);
    return whole(touched_bytes(subject, (double)bytes, untouched));
}

static void blame_mappings(struct blame *blame, const struct analysis *analysis,
                           const struct subject *subject, enum finding_kind kind, bool at_end,
                           uint64_t since_ns)
{
    const struct model *model = analysis->model;
    struct map live = count_live_kilobytes(subject);
    VEC_EACH (row, &subject->totals) {
        const struct model_call_total *total = *row;
        if (total->category != CATEGORY_MMAP || !total->live_peak ||
            analysis_ignores(analysis, kind, total->stack))
            continue;
        /* What an allocator maps is judged as heap, and a file's pages can be dropped. */
        if (stack_is_runtimes_own(model, total->stack) || (kind == FINDING_PEAK && total->object))
            continue;
        if (is_address_space(subject, (double)total->live_peak,
                             untouched_bytes(subject, &live, total)))
            continue;
        double weight = (double)(at_end ? total->live : total->live_peak);
        if (kind == FINDING_GROWTH)
            weight *= total->last_ns < since_ns ? 0 : subject_progress(subject, total->last_ns);
        else if (!at_end)
            weight -= (double)total->live;
        struct suspect suspect = call_suspect(total, weight);
        suspect.volume = (double)total->bytes;
        suspect.blocks = (double)total->count;
        VEC_PUSH(&blame->suspects, suspect);
    }
    map_free(&live);
    blame_assign(blame);
    blame_group(blame, BY_FUNCTION);
}

/* V8 enlarges its young generation up to this under any steady load, and each new page counts for
 * the function that happens to be running. */
static bool may_be_collector_warming_up(const struct model *model, stack_id stack, double gain)
{
    enum { YOUNG_GENERATION_BYTES = 32 * MB };
    return model->frames.items[stack_frame(model, stack, 0)].flags & FRAME_ENGINE &&
           gain <= YOUNG_GENERATION_BYTES;
}

static bool find_growth(struct analysis *analysis, const struct subject *subject,
                        const struct trend *trend)
{
    struct curve curve = curve_of_counter(subject, subject->counters[COUNTER_MAPPED]);
    struct serving serving = serving_of(analysis->model, subject);
    struct rise rise =
        rise_of(&curve, (struct rise_terms){MIN_GROWTH_BYTES, 0, serving.first_ns, false});
    if (rise.gain < MIN_GROWTH_BYTES || !(rise.is_steady || trend_is_doubling(trend)) ||
        (rise.cleaned_up && !serving_was_over(&serving, rise.gone_ns)) ||
        !subject_is_service(analysis, subject))
        return false;
    struct blame blame = {.program = &analysis->program};
    blame_mappings(&blame, analysis, subject, FINDING_GROWTH, !rise.cleaned_up, rise.since_ns);
    bool found = false;
    VEC_EACH (culprit, &blame.culprits) {
        struct model_call_total sums = culprit_calls(&blame, culprit);
        const struct model_call_total *worst = culprit->worst->row;
        uint64_t bytes =
            rise.cleaned_up ? model_mapped_peak(subject->process, sums.live_peak) : sums.live;
        /* One region that doubles has left its earlier sizes behind. */
        bool doubles = sums.bytes >= bytes + bytes / 4 && worst->count > MIN_DOUBLINGS;
        if (culprit->weight < MIN_GAIN_SHARE * rise.gain ||
            may_be_collector_warming_up(analysis->model, worst->stack, rise.gain) ||
            (rise.is_steady ? sums.count < MIN_CALLS : !doubles))
            continue;
        bytes = touched_of(subject, &blame, culprit, bytes);
        if (bytes < MIN_GROWTH_BYTES || !subject_could_gain(subject, (double)bytes))
            continue;
        struct finding finding = {.kind = FINDING_GROWTH,
                                  .process = subject->id,
                                  .amount = bytes,
                                  .severity = growth_severity((double)bytes),
                                  .trend = *trend};
        struct rise own = rise; /* the curve is that of the whole process */
        own.gain = fmin(rise.gain, (double)bytes);
        struct rise_text course = rise_describe(&own, &curve, analysis->model, &finding);
        report(analysis, &blame, culprit, finding, course.text);
        found = true;
    }
    blame_free(&blame);
    return found;
}

/* How far RSS is known to have come down from its peak, or all of it if nothing is known. */
static double rss_fall_bytes(const struct subject *subject)
{
    const struct model_counter *rss = subject->counters[COUNTER_RSS];
    double top = 0, low = INFINITY, peak = (double)subject->process->peak_rss_bytes;
    for (size_t i = 0; rss && i < rss->points.count; i++) {
        double value = rss->points.items[i].value;
        low = value > top ? INFINITY : fmin(low, value);
        top = fmax(top, value);
    }
    if (subject->process->scan.outcome == SCAN_DONE)
        low = fmin(low, (double)subject->process->scan.rss_bytes);
    return isinf(low) ? peak : peak - low;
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
        process->end == END_ABRUPT || (process->end == END_SIGNAL && process->end_code == SIGKILL);
    struct blame blame = {.program = &analysis->program};
    blame_mappings(&blame, analysis, subject, FINDING_PEAK, killed, 0);
    const struct culprit *top = blame.culprits.items;
    if (top && top->weight >= MIN_PEAK_BYTES &&
        top->weight >= MIN_SPIKE_SHARE * (double)process->peak_rss_bytes) {
        struct model_call_total sums = culprit_calls(&blame, top);
        double bytes = (double)(killed ? sums.live : model_mapped_peak(process, sums.live_peak));
        double share = trend_share_above(trend, trend_max(trend) - bytes / 2);
        bool passing =
            (trend_max(trend) < bytes / 2 ||
             (share <= MAX_TIME_NEAR_PEAK && (killed || !trend_is_working_set(trend)))) &&
            (double)sums.bytes <= MAX_REPEATS * bytes;
        char remark[80];
        snprintf(remark, sizeof remark, "%s; RSS peaked at %s",
                 killed ? "when it died" : "for a while", BYTES(process->peak_rss_bytes));
        double used_bytes = killed ? (double)process->peak_rss_bytes : rss_fall_bytes(subject);
        if (passing && bytes <= MAX_MAPPED_TO_RSS_RATIO * used_bytes)
            report(analysis, &blame, top,
                   (struct finding){.kind = FINDING_PEAK,
                                    .process = subject->id,
                                    .amount = whole(bytes),
                                    .severity = peak_severity(bytes),
                                    .trend = *trend},
                   remark);
    }
    blame_free(&blame);
}

void find_mapped_memory(struct analysis *analysis, const struct subject *subject)
{
    struct trend trend = trend_of_counter(subject->counters[COUNTER_MAPPED],
                                          subject->process->start_ns, subject->active_end_ns);
    if (trend.count && !find_growth(analysis, subject, &trend))
        find_peak(analysis, subject, &trend);
    find_lost_mappings(analysis, subject);
}
