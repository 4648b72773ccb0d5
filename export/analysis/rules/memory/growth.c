/* Heap memory that keeps rising, and that a service keeps. leak.c has the growth
 * that is lost. */
#include <math.h>
#include <stdio.h>

#include "export/analysis/base/service.h"
#include "export/analysis/rules/memory/memory.h"
#include "export/analysis/rules/memory/rise.h"
#include "export/analysis/rules/memory/serving.h"
#include "export/base/units.h"
#include "symbolize/base/memory.h"

enum {
    MIN_DOUBLED_BYTES = 512 * KB,
    MAX_DOUBLED_VOLUME_RATIO = 8, /* of all that a buffer allocated to its top */
    STREAM_BYTES = 40 * KB,       /* a FILE, a DIR or a C++ stream, with its buffer, is less */
};

/* Of the top. */
static const double MIN_SETTLED_SHARE = 0.6, MIN_COUNTED_SHARE = 0.8;
static const double MIN_SHARE_BEFORE_CLEAN_UP = 0.85; /* of the time, or of all allocated bytes */

struct growth {
    struct trend trend;
    struct curve curve;
    struct rise rise;
    double top;
    struct heap_flow at_peak, at_end;
    bool estimated;
};

/* While a buffer is being copied to one twice its size, both are live. */
static void hide_copying(struct growth *growth)
{
    struct curve *curve = &growth->curve;
    double top = curve_gain_since(curve, 0), settled = 0;
    for (uint32_t i = 0; i < curve->points.count; i++)
        if (curve->values[i] > top / 10)
            settled = curve->values[i];
    if (settled < MIN_SETTLED_SHARE * top)
        return;
    for (uint32_t i = 0; i < curve->points.count; i++)
        curve->values[i] = fmin(curve->values[i], settled);
    for (uint32_t i = 0; i < growth->trend.count; i++)
        growth->trend.values[i] = fmin(growth->trend.values[i], settled);
}

static struct growth measure(const struct analysis *analysis, const struct subject *subject,
                             const struct serving *serving, const struct blame *blame,
                             const struct culprit *culprit)
{
    struct model_heap_site sum = {0};
    struct growth growth = {.trend = trend_for_heap(subject->process, subject->active_end_ns),
                            .curve = curve_for_heap(subject)};
    for (EACH_SUSPECT(suspect, blame, culprit)) {
        row_add(heap_site_fields, &sum, suspect->row);
        curve_add_site(&growth.curve, subject, suspect->row);
    }
    trend_add_site(&growth.trend, &sum);
    growth.at_peak = sum.at_peak;
    growth.at_end = sum.at_end;
    growth.estimated = sum.estimated;
    if (live_blocks(&growth.at_peak) < MIN_GROWING_BLOCKS)
        hide_copying(&growth);
    growth.top = curve_gain_since(&growth.curve, 0);
    double grain = growth.estimated ? analysis->sample_bytes : 0;
    growth.rise = rise_of(&growth.curve,
                          (struct rise_terms){MIN_GAIN_BYTES, grain, serving->first_ns, false});
    return growth;
}

static const struct heap_flow *fullest(const struct growth *growth)
{
    return growth->rise.cleaned_up ? &growth->at_peak : &growth->at_end;
}

/* Whether the program allocated little once the clean-up had begun. */
static bool was_cleaned_up_last(const struct subject *subject, const struct growth *growth)
{
    if ((double)live_bytes(&growth->at_peak) < growth->top / 2) /* the peak is another's */
        return subject_progress(subject, growth->rise.gone_ns) >= MIN_SHARE_BEFORE_CLEAN_UP;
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
           growth->rise.gain >= MIN_DOUBLED_BYTES && trend_is_doubling(&growth->trend) &&
           (double)growth->at_end.allocated_bytes <= MAX_DOUBLED_VOLUME_RATIO * growth->top;
}

static bool is_growth(const struct subject *subject, const struct serving *serving,
                      const struct growth *growth)
{
    const struct rise *rise = &growth->rise;
    if (rise->cleaned_up && !serving_was_over(serving, rise->gone_ns))
        return false;
    if (is_growing_buffer(growth))
        return serving->first_ns < rise->until_ns;
    return rise->is_steady && growth->at_end.allocations >= MIN_GROWING_BLOCKS &&
           (!rise->cleaned_up || was_cleaned_up_last(subject, growth));
}

/* Leaked streams take their buffers with them; the descriptors are the finding. */
static bool is_of_leaked_streams(const struct analysis *analysis, const struct subject *subject,
                                 const struct suspect *worst, const struct growth *growth)
{
    double descriptors = (double)analysis_amount(analysis, subject, FINDING_FD_LEAK);
    const struct model *model = analysis->model;
    bool related = model->frames.items[stack_frame(model, worst->stack, 0)].flags & FRAME_RUNTIME ||
                   analysis_has(analysis, subject, FINDING_FD_LEAK, worst->frame);
    return related && growth->top <= descriptors * STREAM_BYTES &&
           (double)live_blocks(&growth->at_end) <= MAX_BLOCKS_PER_STREAM * descriptors;
}

/* A server needs some memory for each client that is connected. More clients are more load. Many
 * blocks of which it has never freed one are something else. */
static bool is_of_connected_clients(const struct analysis *analysis, const struct subject *subject,
                                    const struct growth *growth)
{
    double clients = 0;
    VEC_EACH (total, &subject->totals)
        if ((*total)->traits & TRAIT_ACCEPTS)
            clients += (double)(*total)->live;
    if (!clients || !subject->counters[COUNTER_FILES] ||
        analysis_amount(analysis, subject, FINDING_FD_LEAK))
        return false;
    struct curve files = curve_of_counter(subject, subject->counters[COUNTER_FILES]);
    struct rise rise = rise_of(&files, (struct rise_terms){1, 0, growth->rise.since_ns, false});
    clients = fmin(clients, rise.gain);
    return rise.is_steady && growth->rise.gain <= clients * STREAM_BYTES &&
           (growth->at_end.frees ||
            (double)live_blocks(&growth->at_end) <= clients * MAX_BLOCKS_PER_STREAM);
}

/* A script's leak also holds objects that its packages made, and makes its collector put off the
 * garbage that they leave. So beside a larger leak, neither is a fault of its own. */
static bool follows_a_scripts_leak(const struct analysis *analysis, const struct subject *subject,
                                   const struct suspect *worst, const struct growth *growth)
{
    const struct model_frame *frames = analysis->model->frames.items;
    bool leaves_garbage = frames[worst->via].flags & FRAME_INSTALLED &&
                          growth->at_end.freed_bytes > live_bytes(&growth->at_end);
    if (!(frames[worst->frame].flags & FRAME_INSTALLED) && !leaves_garbage)
        return false;
    for (size_t i = subject->first_finding; i < analysis->findings->list.count; i++) {
        const struct finding *other = &analysis->findings->list.items[i];
        if (other->kind == FINDING_GROWTH && frames[other->frame].flags & FRAME_INTERPRETED &&
            (double)other->amount > growth->rise.gain)
            return true;
    }
    return false;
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
    bool counted = live_blocks(flow) >= MIN_GROWING_BLOCKS &&
                   (double)live_bytes(flow) >= MIN_COUNTED_SHARE * growth->top;
    uint64_t bytes = counted ? live_bytes(flow) : whole(growth->top);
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
                              .severity = growth_severity(growth->rise.gain),
                              .estimated = *about,
                              .reach = reach_unless_lost(subject),
                              .retained_by = heaviest_path(subject, blame, culprit),
                              .trend = growth->trend};
    finding_accuse(&finding, blame, culprit);
    struct rise_text course =
        rise_describe(&growth->rise, &growth->curve, analysis->model, &finding);
    char *keeper = describe_keeper(analysis->model, &finding);
    analysis_add(analysis, finding, "%s  %s%s%s, %s%s",
                 PLACE(analysis->model, finding.frame, culprit->worst->via), about, BYTES(bytes),
                 blocks, course.text, keeper);
    free(keeper);
}

static void examine_culprits(struct analysis *analysis, const struct subject *subject,
                             const struct serving *serving, const struct blame *blame,
                             bool is_service)
{
    VEC_EACH (culprit, &blame->culprits) {
        if (culprit->weight < MIN_GAIN_BYTES / 4.0)
            break;
        struct growth growth = measure(analysis, subject, serving, blame, culprit);
        frame_id frame = culprit->worst->frame;
        if (is_growth(subject, serving, &growth) && subject_could_gain(subject, growth.rise.gain) &&
            !analysis_has(analysis, subject, FINDING_GROWTH, frame) &&
            !is_of_leaked_streams(analysis, subject, culprit->worst, &growth) &&
            !is_of_connected_clients(analysis, subject, &growth) &&
            !follows_a_scripts_leak(analysis, subject, culprit->worst, &growth) &&
            (is_service ||
             (!growth.rise.cleaned_up && !program_is_stripped(&analysis->program, frame))))
            report(analysis, subject, blame, culprit, &growth);
    }
}

/* With `entries`, only in what those threads allocated. A stack weighs what it gained in the second
 * half of the process's work, by when its caches have usually filled. */
static void examine_sites(struct analysis *analysis, const struct subject *subject, bool is_service,
                          const struct map *entries)
{
    struct blame blame = {.program = &analysis->program,
                          .noise = analysis_heap_noise(analysis, subject)};
    const struct curve empty = curve_for_heap(subject);
    struct serving serving = serving_of(analysis->model, subject);
    uint64_t start_ns = subject->process->start_ns;
    uint64_t middle_ns = start_ns + time_between(start_ns, serving.last_ns) / 2;
    VEC_EACH (site, &subject->sites) {
        if (entries && !map_get(entries, thread_entry_of(&analysis->program, (*site)->stack)))
            continue;
        struct curve curve = empty;
        curve_add_site(&curve, subject, *site);
        double gain = curve_gain_since(&curve, middle_ns);
        double lost = (double)subject_scan(subject, (*site)->stack)->unreachable_bytes;
        if (lost <= MIN_LOST_GAIN_SHARE * gain && !site_is_address_space(subject, *site) &&
            !site_is_of_unreaped_threads(analysis, subject, *site) &&
            !suppressions_cover_site(analysis->suppressions, analysis->model, FINDING_GROWTH,
                                     *site))
            VEC_PUSH(&blame.suspects, heap_suspect(*site, gain));
    }
    blame_assign(&blame);
    blame_group(&blame, BY_FUNCTION);
    examine_culprits(analysis, subject, &serving, &blame, is_service);
    /* A function's passing buffers can hide the growth at another of its lines. */
    blame_group(&blame, BY_LINE);
    examine_culprits(analysis, subject, &serving, &blame, is_service);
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
