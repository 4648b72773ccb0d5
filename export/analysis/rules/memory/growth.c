/* Heap memory that rose through most of the run, and that a service keeps. leak.c has the growth
 * that is lost. */
#include <math.h>
#include <stdio.h>

#include "export/analysis/rules/memory/memory.h"
#include "export/analysis/rules/memory/service.h"
#include "export/base/units.h"
#include "symbolize/base/memory.h"

enum {
    MIN_DOUBLED_BYTES = 512 * KB,
    MIN_DOUBLINGS = 3,
    MAX_DOUBLED_VOLUME_RATIO = 8, /* of all that a buffer allocated to its top */
    MIN_SAMPLES_TO_STAND_STILL = 50,
    STREAM_BLOCKS = 4,
    STREAM_BYTES = 40 * KB, /* a FILE, a DIR or a C++ stream, with its buffer, is less */
};

/* Of the top. */
static const double MIN_SETTLED_SHARE = 0.6, MIN_COUNTED_SHARE = 0.8, MIN_EVICTED_SHARE = 0.1,
                    MIN_GAIN_SHARE_IF_EVICTING = 0.2;
static const double MAX_LOST_SHARE = 0.5;             /* of what a stack gained */
static const double MIN_FINAL_GAIN_SHARE = 0.04;      /* of the gain */
static const double MIN_SHARE_BEFORE_CLEAN_UP = 0.85; /* of the time, or of all allocated bytes */

struct growth {
    struct trend trend;
    struct climb climb;
    struct heap_flow at_peak, at_end;
    bool estimated;
};

static double late_less_early(const struct model_heap_site *site, struct trend trend)
{
    trend_add_site(&trend, site);
    double early = 0, late = 0;
    for (uint32_t i = 0; i < trend.count; i++) {
        if (i <= trend.count / 5)
            early = fmax(early, trend.values[i]);
        else if (i >= trend.count * 3 / 5)
            late = fmax(late, trend.values[i]);
    }
    return fmax(late - early, 0);
}

/* While a buffer is being copied to one twice its size, both are live. */
static void hide_copying(struct trend *trend)
{
    double top = trend_max(trend), settled = 0;
    for (uint32_t i = 0; i < trend->count; i++)
        if (trend->values[i] > top / 10)
            settled = trend->values[i];
    if (settled < MIN_SETTLED_SHARE * top)
        return;
    for (uint32_t i = 0; i < trend->count; i++)
        trend->values[i] = fmin(trend->values[i], settled);
}

static struct growth measure(const struct subject *subject, const struct blame *blame,
                             const struct culprit *culprit)
{
    struct model_heap_site sum = {0};
    for (EACH_SUSPECT(suspect, blame, culprit))
        row_add(heap_site_fields, &sum, suspect->row);
    struct growth growth = {.trend = trend_for_heap(subject->process, subject->active_end_ns),
                            .at_peak = sum.at_peak,
                            .at_end = sum.at_end,
                            .estimated = sum.estimated};
    trend_add_site(&growth.trend, &sum);
    if (live_blocks(&growth.at_peak) < MIN_GROWING_BLOCKS)
        hide_copying(&growth.trend);
    growth.climb = trend_climb(&growth.trend);
    return growth;
}

static const struct heap_flow *fullest(const struct growth *growth)
{
    return growth->climb.cleaned_up ? &growth->at_peak : &growth->at_end;
}

/* A clean-up is final if the program allocates little once it has begun. */
static bool was_cleaned_up_last(const struct subject *subject, const struct growth *growth)
{
    if ((double)live_bytes(&growth->at_peak) < growth->climb.top / 2)
        return growth->climb.finish >=
               MIN_SHARE_BEFORE_CLEAN_UP; /* the peak is another's, and tells nothing */
    double before = 0, all = 0;
    VEC_EACH (site, &subject->sites) {
        before += (double)(*site)->at_peak.allocated_bytes;
        all += (double)(*site)->at_end.allocated_bytes;
    }
    return before >= MIN_SHARE_BEFORE_CLEAN_UP * all;
}

static bool is_growing_buffer(const struct growth *growth)
{
    const struct heap_flow *flow = fullest(growth);
    return live_blocks(flow) < MIN_GROWING_BLOCKS && growth->at_end.frees >= MIN_DOUBLINGS &&
           growth->climb.gain >= MIN_DOUBLED_BYTES && climb_is_doubling(&growth->climb) &&
           (double)growth->at_end.allocated_bytes <= MAX_DOUBLED_VOLUME_RATIO * growth->climb.top;
}

static bool is_growth(const struct analysis *analysis, const struct subject *subject,
                      const struct growth *growth)
{
    const struct climb *climb = &growth->climb;
    double grain = growth->estimated ? analysis->sample_bytes : 0;
    if (climb->gain < MIN_GAIN_BYTES)
        return false;
    if (is_growing_buffer(growth))
        return true;
    if (!climb_is_steady(climb, grain) || growth->at_end.allocations < MIN_GROWING_BLOCKS)
        return false;
    if (climb->cleaned_up && !was_cleaned_up_last(subject, growth))
        return false;
    /* A cache that has begun to evict drifts a little, or stands still. */
    bool evicts = (double)fullest(growth)->freed_bytes > MIN_EVICTED_SHARE * climb->top;
    bool stands_still = climb->final_gain < MIN_FINAL_GAIN_SHARE * climb->gain &&
                        climb->gain > MIN_SAMPLES_TO_STAND_STILL * grain;
    return !evicts || (climb->gain >= MIN_GAIN_SHARE_IF_EVICTING * climb->top && !stands_still);
}

/* Leaked streams take their buffers with them; the descriptors are the finding. */
static bool is_of_leaked_streams(const struct analysis *analysis, const struct subject *subject,
                                 const struct suspect *worst, const struct growth *growth)
{
    double descriptors = (double)analysis_amount(analysis, subject, FINDING_FD_LEAK);
    const struct model *model = analysis->model;
    bool related = model->frames.items[stack_frame(model, worst->stack, 0)].flags & FRAME_RUNTIME ||
                   analysis_has(analysis, subject, FINDING_FD_LEAK, worst->frame);
    return related && growth->climb.top <= descriptors * STREAM_BYTES &&
           (double)live_blocks(&growth->at_end) <= STREAM_BLOCKS * descriptors;
}

static string_id heaviest_path(const struct subject *subject, const struct blame *blame,
                               const struct culprit *culprit)
{
    string_id path = 0;
    double most = -1;
    for (EACH_SUSPECT(suspect, blame, culprit)) {
        string_id own = subject_scan(subject, suspect->stack)->retained_by;
        if (own && suspect->weight > most) {
            most = suspect->weight;
            path = own;
        }
    }
    return path;
}

/* The two ends of its path, or an empty text. The caller frees it. */
static char *describe_keeper(const struct model *model, const struct finding *finding)
{
    const char *path = model_string(model, finding->retained_by);
    return *path ? xasprintf("; kept by %.*s -> %s", (int)strcspn(path, "\n"), path,
                             frame_name(model, finding->frame))
                 : xstrdup("");
}

static void report(struct analysis *analysis, const struct subject *subject,
                   const struct blame *blame, const struct culprit *culprit,
                   const struct growth *growth)
{
    const struct heap_flow *flow = fullest(growth);
    const struct climb *climb = &growth->climb;

    bool counted = live_blocks(flow) >= MIN_GROWING_BLOCKS &&
                   (double)live_bytes(flow) >= MIN_COUNTED_SHARE * climb->top;
    uint64_t bytes = counted ? live_bytes(flow) : whole(climb->top);
    const char *about = growth->estimated && counted ? "~" : "";
    char blocks[64] = "";
    if (counted)
        snprintf(blocks, sizeof blocks, " in %s%s blocks", about,
                 COUNT(rounded_if(*about, live_blocks(flow))));
    else if (live_blocks(flow) && live_blocks(flow) < MIN_GROWING_BLOCKS && flow->frees)
        snprintf(blocks, sizeof blocks, " after %s reallocations", COUNT(flow->frees));
    struct finding finding = {.kind = FINDING_GROWTH,
                              .process = subject->id,
                              .amount = bytes,
                              .severity = growth_severity(climb->gain),
                              .estimated = *about,
                              .reach = reach_unless_lost(subject),
                              .retained_by = heaviest_path(subject, blame, culprit),
                              .trend = growth->trend};
    finding_accuse(&finding, blame, culprit);
    char *keeper = describe_keeper(analysis->model, &finding);
    analysis_add(analysis, finding, "%s  %s%s%s, %s%s",
                 PLACE(analysis->model, finding.frame, culprit->worst->via), about, BYTES(bytes),
                 blocks, climb->cleaned_up ? "growing until the final clean-up" : "still growing",
                 keeper);
    free(keeper);
}

static void examine_culprits(struct analysis *analysis, const struct subject *subject,
                             const struct blame *blame, bool is_service)
{
    VEC_EACH (culprit, &blame->culprits) {
        if (culprit->weight < MIN_GAIN_BYTES / 2.0)
            break;
        struct growth growth = measure(subject, blame, culprit);
        frame_id frame = culprit->worst->frame;
        if (is_growth(analysis, subject, &growth) &&
            !analysis_has(analysis, subject, FINDING_GROWTH, frame) &&
            !is_of_leaked_streams(analysis, subject, culprit->worst, &growth) &&
            (is_service ||
             (!growth.climb.cleaned_up && !program_is_stripped(&analysis->program, frame))))
            report(analysis, subject, blame, culprit, &growth);
    }
}

/* With `entries`, only in what those threads allocated. */
static void examine_sites(struct analysis *analysis, const struct subject *subject, bool is_service,
                          const struct map *entries)
{
    struct blame blame = {.program = &analysis->program,
                          .noise = analysis_heap_noise(analysis, subject)};
    struct trend empty = trend_for_heap(subject->process, subject->active_end_ns);
    VEC_EACH (site, &subject->sites) {
        if (entries && !map_get(entries, thread_entry_of(&analysis->program, (*site)->stack)))
            continue;
        double gain = late_less_early(*site, empty);
        double lost = (double)subject_scan(subject, (*site)->stack)->unreachable_bytes;
        if (lost <= MAX_LOST_SHARE * gain && !site_is_address_space(subject, *site) &&
            !suppressions_cover_site(analysis->suppressions, analysis->model, FINDING_GROWTH,
                                     *site))
            VEC_PUSH(&blame.suspects, heap_suspect(*site, gain));
    }
    blame_assign(&blame);
    blame_group(&blame, BY_FUNCTION);
    examine_culprits(analysis, subject, &blame, is_service);
    /* A function's passing buffers can hide the growth at another of its lines. */
    blame_group(&blame, BY_LINE);
    examine_culprits(analysis, subject, &blame, is_service);
    blame_free(&blame);
}

static void find_heap_growth(struct analysis *analysis, const struct subject *subject)
{
    if (subject->process->heap.peak_bytes < MIN_GAIN_BYTES)
        return;
    /* In a trace that cannot tell what is lost, a job is suspected if it frees all but this, and
     * has the symbols for its user to check that. */
    bool is_service = subject_is_service(analysis, subject);
    if (is_service ||
        (subject->process->scan.outcome == SCAN_UNKNOWN && subject_works_in_rounds(subject))) {
        examine_sites(analysis, subject, is_service, NULL);
        return;
    }
    struct map entries = subject_waiting_threads(analysis, subject);
    if (entries.count)
        examine_sites(analysis, subject, true, &entries);
    map_free(&entries);
}

const struct rule rule_growth = {
    .label = "GROWTH",
    .unit = "bytes",
    .advice = "Free this memory, or put a bound on it.",
    .table = SOURCE_HEAP,
    .examine_process = find_heap_growth,
};
