/* Blocks that nothing points to. A lost structure counts for the block that held the rest, and
 * losses that went on through the run are growth. */
#include <stdio.h>

#include "export/analysis/rules/memory/memory.h"
#include "export/analysis/rules/memory/rise.h"
#include "export/analysis/rules/memory/serving.h"
#include "export/base/units.h"

enum { MIN_STREAM_BUFFER_BYTES = 4 * KB };

struct loss {
    struct model_scan_site sum;
    struct model_heap_site touched; /* the stacks whose blocks are more than address space */
    struct curve curve;
    uint64_t touched_lost_bytes;
};

static struct loss measure(const struct subject *subject, const struct blame *blame,
                           const struct culprit *culprit)
{
    struct loss loss = {.curve = curve_for_heap(subject)};
    for (EACH_SUSPECT(suspect, blame, culprit)) {
        const struct model_scan_site *scan = subject_scan(subject, suspect->stack);
        row_add(scan_site_fields, &loss.sum, scan);
        if (!site_is_address_space(subject, suspect->row)) {
            row_add(heap_site_fields, &loss.touched, suspect->row);
            curve_add_site(&loss.curve, subject, suspect->row);
            loss.touched_lost_bytes += scan->lost_bytes;
        }
    }
    return loss;
}

/* A history is of all that a stack had live, so it only speaks for the losses if they are most. */
static bool kept_growing(const struct loss *loss, const struct rise *rise)
{
    return loss->touched_lost_bytes >= MIN_GAIN_BYTES &&
           loss->sum.structures >= MIN_GROWING_BLOCKS && rise->is_steady && !rise->cleaned_up &&
           (double)loss->sum.unreachable_bytes >= MIN_LOST_GAIN_SHARE * rise->gain;
}

/* A DIR takes its buffer with it; the descriptors are the finding. */
static bool is_of_leaked_streams(const struct analysis *analysis, const struct subject *subject,
                                 const struct suspect *worst, const struct model_scan_site *sum)
{
    return stack_is_runtimes_own(analysis->model, worst->stack) &&
           analysis_has(analysis, subject, FINDING_FD_LEAK, worst->frame) &&
           sum->lost_bytes / MIN_STREAM_BUFFER_BYTES >= sum->structures &&
           sum->lost_blocks / MAX_BLOCKS_PER_STREAM <=
               analysis_amount(analysis, subject, FINDING_FD_LEAK);
}

static void report(struct analysis *analysis, const struct subject *subject,
                   const struct serving *serving, const struct blame *blame,
                   const struct culprit *culprit)
{
    struct loss loss = measure(subject, blame, culprit);
    const struct model_scan_site *sum = &loss.sum;
    struct trend trend = trend_for_heap(subject->process, subject->active_end_ns);
    trend_add_site(&trend, &loss.touched);
    /* The blocks that held a structure may be a small part of it. */
    double grain = loss.touched.estimated ? analysis->sample_bytes : 0;
    struct rise rise = rise_of(&loss.curve, (struct rise_terms){1, grain, serving->first_ns, true});
    bool grew = kept_growing(&loss, &rise);
    if (is_of_leaked_streams(analysis, subject, culprit->worst, sum) ||
        (grew && suppressions_cover_site(analysis->suppressions, analysis->model, FINDING_GROWTH,
                                         culprit->worst->row)))
        return;
    struct finding finding = {.kind = grew ? FINDING_GROWTH : FINDING_LEAK,
                              .process = subject->id,
                              .amount = sum->lost_bytes,
                              .severity = growth_severity((double)sum->lost_bytes),
                              .estimated = sum->estimated,
                              .reach = REACH_LOST,
                              .trend = grew ? trend : (struct trend){0}};
    finding_accuse(&finding, blame, culprit);
    struct rise_text course = {""};
    if (grew)
        course = rise_describe(&rise, &loss.curve, analysis->model, &finding);
    const char *about = sum->estimated ? "~" : "";
    char held[80] = "";
    if (sum->structures < sum->lost_blocks)
        snprintf(held, sizeof held, ", as %s%s structure%s", about,
                 COUNT(rounded_if(*about, sum->structures)), PLURAL(sum->structures));
    analysis_add(analysis, finding, "%s  %s%s lost in %s%s block%s%s%s%s",
                 PLACE(analysis->model, finding.frame, culprit->worst->via), about,
                 BYTES(sum->lost_bytes), about, COUNT(rounded_if(*about, sum->lost_blocks)),
                 PLURAL(sum->lost_blocks), held, grew ? ", " : "", course.text);
}

static void report_unnamed(struct analysis *analysis, const struct subject *subject)
{
    const struct model_scan *scan = &subject->process->scan;
    struct finding finding = {
        .kind = FINDING_LEAK,
        .process = subject->id,
        .amount = scan->unnamed_bytes,
        .severity = growth_severity((double)scan->unnamed_bytes),
        .reach = REACH_LOST,
        .advice = subject->process->heap.estimated
                      ? "Run it again with `--exact`, which takes every block's stack."
                      : NULL};
    analysis_add(analysis, finding, "%s lost in %s block%s that had no stack%s",
                 BYTES(scan->unnamed_bytes), COUNT(scan->unnamed_blocks),
                 PLURAL(scan->unnamed_blocks),
                 !subject->process->heap.estimated ? ""
                 : scan->unnamed_blocks == 1       ? "; --exact names it"
                                                   : "; --exact names them");
}

static void find_leaks(struct analysis *analysis, const struct subject *subject)
{
    if (!subject->process->scan.unreachable_bytes)
        return;
    if (subject->process->scan.unnamed_bytes)
        report_unnamed(analysis, subject);
    struct blame blame = {.program = &analysis->program,
                          .noise = analysis_heap_noise(analysis, subject)};
    VEC_EACH (site, &subject->sites) {
        if (suppressions_cover_site(analysis->suppressions, analysis->model, FINDING_LEAK, *site) ||
            site_is_of_unreaped_threads(analysis, subject, *site))
            continue;
        /* A caller that still points to its blocks is as innocent as one that freed them. */
        const struct model_scan_site *scan = subject_scan(subject, (*site)->stack);
        struct suspect suspect =
            heap_suspect(*site, fmin((double)scan->lost_bytes, (double)scan->unreachable_bytes));
        suspect.kept = suspect.weight;
        suspect.is_exact = !(*site)->estimated;
        VEC_PUSH(&blame.suspects, suspect);
    }
    blame_assign(&blame);
    VEC_EACH (suspect, &blame.suspects)
        suspect->weight = (double)subject_scan(subject, suspect->stack)->lost_bytes;
    VEC_KEEP_IF(suspect, &blame.suspects, suspect->weight > 0);
    blame_group(&blame, BY_FUNCTION);
    struct serving serving = serving_of(analysis->model, subject);
    VEC_EACH (culprit, &blame.culprits)
        report(analysis, subject, &serving, &blame, culprit);
    blame_free(&blame);
}

const struct rule rule_leak = {
    .label = "LEAK",
    .unit = "bytes",
    .advice = "Free it before the last pointer to it goes.",
    .table = SOURCE_SCAN,
    .min_amount_for_table = MIN_GAIN_BYTES,
    .examine_process = find_leaks,
};
