/* A heap peak that the program soon came down from, or died of. */
#include <math.h>
#include <stdio.h>

#include "export/analysis/base/service.h"
#include "export/analysis/rules/memory/mapped.h"
#include "export/analysis/rules/memory/memory.h"
#include "export/base/units.h"

enum { OUTSIZED_BLOCK_RATIO = 4 };

/* Of the spike's bytes. */
static const double MIN_OWNER_SHARE = 0.1, SMALL_SHARE = 0.2, NEGLIGIBLE_SHARE = 1.0 / 30,
                    MIN_ROUTINE_SHARE = 0.25, SPIKE_DEPTH_SHARE = 0.75;
static const double NEAR_PEAK_SHARE = 0.85;       /* of the peak's bytes */
static const double MIN_SMALL_OWNER_SHARE = 0.25; /* of peak RSS, if it has under MIN_SPIKE_BYTES */
/* Of the process's life. */
static const double MIN_BUSY_TIME = 0.4, MAX_TIME_IN_SPIKE = 0.45, MAX_TIME_NEAR_PEAK = 0.5;
static const double MAX_OWN_TIME_IN_SPIKE = 0.75;

struct spike {
    struct trend heap;     /* of the whole process */
    struct trend owners;   /* of the sites that make up the spike */
    uint32_t calm_point;   /* a point at which the heap had its ordinary size */
    bool fatal;            /* the process was killed near its peak */
    double bytes;          /* above the ordinary size */
    double resident_bytes; /* of those, at most */
    double owners_volume, owners_blocks, owners_blocks_at_peak;
    double routine_volume; /* what other sites allocated both before and after */
    double earlier_volume; /* and before */
};

static uint32_t lower_quartile(const struct trend *trend)
{
    /* The last point comes after the clean-up. */
    uint32_t count = trend->count - 1, best = 0;
    for (uint32_t i = 0; i < count; i++) {
        uint32_t below = 0;
        for (uint32_t j = 0; j < count; j++)
            below += trend->values[j] < trend->values[i] ||
                     (trend->values[j] == trend->values[i] && j < i);
        if (below == count / 4)
            best = i;
    }
    return best;
}

static double excess(const struct spike *spike, const struct model_heap_site *site)
{
    double ordinary = (double)site->history[spike->calm_point];
    if (!spike->fatal)
        ordinary = fmax(ordinary, (double)live_bytes(&site->at_end));
    return fmax((double)live_bytes(&site->at_peak) - ordinary, 0);
}

static struct spike measure(const struct subject *subject)
{
    const struct model_process *process = subject->process;
    struct spike spike = {.heap = trend_for_heap(process, process->end_ns)};
    spike.owners = spike.heap;
    VEC_EACH (site, &subject->sites)
        trend_add_site(&spike.heap, *site);
    spike.calm_point = lower_quartile(&spike.heap);
    spike.fatal = (process->end == END_SIGNAL || process->end == END_ABRUPT) &&
                  process->heap.leaked_bytes >= process->heap.peak_bytes / 10 * 9;
    VEC_EACH (row, &subject->sites)
        spike.bytes += excess(&spike, *row);
    VEC_EACH (row, &subject->sites) {
        const struct model_heap_site *site = *row;
        double own = excess(&spike, site), before = (double)site->at_peak.allocated_bytes;
        double volume = (double)site->at_end.allocated_bytes;
        /* A busy site that happened to hold a small block at the peak is no part of it. */
        if (own > 0 && (own >= MIN_OWNER_SHARE * spike.bytes || volume <= MAX_REPEATS * own)) {
            trend_add_site(&spike.owners, site);
            spike.owners_volume += volume;
            spike.owners_blocks += (double)site->at_end.allocations;
            spike.owners_blocks_at_peak += (double)live_blocks(&site->at_peak);
        } else {
            spike.routine_volume += fmin(before, volume - before);
            spike.earlier_volume += before;
        }
    }
    return spike;
}

/* Batches that each reach about the same height are the program's ordinary size. */
static bool is_routine(const struct spike *spike)
{
    if (spike->owners_volume <= MAX_REPEATS * spike->bytes)
        return false;
    bool outsized = spike->bytes * spike->owners_blocks >
                    OUTSIZED_BLOCK_RATIO * spike->owners_volume * spike->owners_blocks_at_peak;
    double busy = trend_share_above(&spike->owners, 1);
    bool usually_small = busy >= MIN_BUSY_TIME &&
                         trend_share_above(&spike->owners, SMALL_SHARE * spike->bytes) <= busy / 4;
    return !outsized && !usually_small;
}

/* It did next to nothing before, as when it waits for its input, and kept this until it was done.
 */
static bool is_whole_job(const struct spike *spike)
{
    const struct trend *owners = &spike->owners;
    return !spike->fatal && owners->values[owners->count - 2] >= spike->bytes / 2 &&
           spike->earlier_volume < SMALL_SHARE * spike->bytes;
}

static double block_bytes(const struct model_heap_site *site)
{
    return (double)site->at_end.allocated_bytes / fmax((double)site->at_end.allocations, 1);
}

/* A job that holds its data in one large block needs a few more of that size to work on it, as a
 * filter does for an image. */
static bool is_working_copies(const struct subject *subject, const struct spike *spike)
{
    double data_bytes = 0, copied_bytes = 0;
    VEC_EACH (site, &subject->sites)
        data_bytes =
            fmax(data_bytes, fmin(block_bytes(*site), (double)(*site)->history[spike->calm_point]));
    VEC_EACH (site, &subject->sites) {
        double own = block_bytes(*site);
        if (fmin(own, data_bytes) >= NEAR_PEAK_SHARE * fmax(own, data_bytes))
            copied_bytes += excess(spike, *site);
    }
    return !spike->fatal && copied_bytes >= spike->bytes / 2 &&
           copied_bytes <= MAX_REPEATS * data_bytes;
}

static bool works_around(const struct spike *spike)
{
    return spike->routine_volume >= MIN_ROUTINE_SHARE * spike->bytes;
}

static bool is_passing(const struct spike *spike, double peak_bytes)
{
    const struct trend *owners = &spike->owners;
    if (owners->count < 3 || is_routine(spike) || is_whole_job(spike))
        return false;
    bool works_around_it = works_around(spike);
    if (!spike->fatal && !works_around_it && trend_max(owners) >= spike->bytes / 2 &&
        trend_is_working_set(owners))
        return false;
    if (trend_share_above(&spike->heap, peak_bytes - spike->bytes * SPIKE_DEPTH_SHARE) <=
        MAX_TIME_IN_SPIKE)
        return true;
    if (spike->fatal ||
        trend_share_above(&spike->heap, NEAR_PEAK_SHARE * peak_bytes) >= MAX_TIME_NEAR_PEAK)
        return false;
    /* Building it may take most of the time; then the program must work before and after it. */
    double trace = NEGLIGIBLE_SHARE * spike->bytes;
    return works_around_it ||
           (owners->values[0] < trace && owners->values[owners->count - 2] < trace);
}

/* What the rest of the heap leaves of the peak RSS is all that the spike can have touched. */
static double resident_bytes(const struct subject *subject, const struct spike *spike)
{
    const struct model_process *process = subject->process;
    if (!process->peak_rss_bytes)
        return spike->bytes;
    double rest = 0;
    VEC_EACH (site, &subject->sites)
        if (!site_is_address_space(subject, *site))
            rest += fmax((double)live_bytes(&(*site)->at_peak) - excess(spike, *site) -
                             (double)subject_scan(subject, (*site)->stack)->untouched_bytes,
                         0);
    return fmin(spike->bytes, (double)process->peak_rss_bytes - rest);
}

/* From the last point before the heap rose to the first after it fell. */
static void cover_spike(struct finding *finding, const struct model_process *process,
                        const struct spike *spike)
{
    const struct trend *heap = &spike->heap;
    double level = heap->values[spike->calm_point] + NEGLIGIBLE_SHARE * spike->bytes;
    double step_ns = heap->step * (double)time_between(process->start_ns, process->end_ns);
    finding->start_ns = process->start_ns;
    finding->end_ns = process->end_ns;
    for (uint32_t i = 0; i + 1 < heap->count; i++) {
        uint64_t time_ns = process->start_ns + whole((i + 1) * step_ns);
        if (heap->values[i] <= level && time_ns < process->heap.peak_ns)
            finding->start_ns = time_ns;
        else if (heap->values[i] <= level)
            lower_to(&finding->end_ns, time_ns);
    }
}

/* The time for which it computed or chose to sleep, and so waited neither for I/O nor for a core.
 */
static double own_time_ns(const struct subject *subject, uint64_t start_ns, uint64_t end_ns)
{
    const struct model_time *time = subject->hardest;
    double asleep = time ? (double)time->wait_ns / fmax((double)time_whole_ns(time), 1) : 0;
    return counter_sum_ns(subject->counters[COUNTER_CPU], start_ns, end_ns) / 100 +
           asleep * (double)time_between(start_ns, end_ns);
}

/* A slow input, a slow reader or a busy machine makes all of a job's work look like a moment. */
static bool is_all_its_work(const struct subject *subject, const struct spike *spike)
{
    const struct model_process *process = subject->process;
    if (spike->fatal || works_around(spike) || !has_ended_below_its_peak(process) ||
        !subject->counters[COUNTER_CPU])
        return false;
    struct finding covered = {0};
    cover_spike(&covered, process, spike);
    return own_time_ns(subject, covered.start_ns, covered.end_ns) >
           MAX_OWN_TIME_IN_SPIKE * own_time_ns(subject, process->start_ns, process->end_ns);
}

static void report(struct analysis *analysis, const struct subject *subject,
                   const struct blame *blame, const struct spike *spike)
{
    const struct culprit *culprit = blame->culprits.items;
    const struct model_heap *heap = &subject->process->heap;
    struct finding finding = {.kind = FINDING_PEAK,
                              .process = subject->id,
                              .severity = peak_severity(spike->resident_bytes),
                              .reach = reach_unless_lost(subject),
                              .trend = spike->heap};
    cover_spike(&finding, subject->process, spike);
    uint64_t blocks = 0;
    for (EACH_SUSPECT(suspect, blame, culprit)) {
        const struct model_heap_site *site = suspect->row;
        finding.amount += live_bytes(&site->at_peak);
        blocks += live_blocks(&site->at_peak);
        finding.estimated |= site->estimated && live_bytes(&site->at_peak);
    }
    /* The peak may fall between two points. */
    double peak_point = subject_progress(subject, heap->peak_ns) / spike->heap.step - 0.5;
    uint32_t point = (uint32_t)fmin(fmax(peak_point, 0), spike->heap.count - 1);
    finding.trend.values[point] = (double)heap->peak_bytes;
    finding_accuse(&finding, blame, culprit);
    const char *about = finding.estimated ? "~" : "";
    char resident[80] = "";
    if (spike->resident_bytes < spike->bytes / 2)
        snprintf(resident, sizeof resident, "; RSS peaked at only %s",
                 BYTES(subject->process->peak_rss_bytes));
    analysis_add(analysis, finding, "%s  %s%s in %s%s block%s, of a %s%s peak %s %s%s",
                 PLACE(analysis->model, finding.frame, culprit->worst->via), about,
                 BYTES(finding.amount), about, COUNT(rounded_if(*about, blocks)), PLURAL(blocks),
                 heap->estimated ? "~" : "", BYTES(heap->peak_bytes),
                 spike->fatal ? "when it died, after" : "at",
                 DURATION(time_between(subject->process->start_ns,
                                       spike->fatal ? subject->process->end_ns : heap->peak_ns)),
                 resident);
}

static void find_heap_peak(struct analysis *analysis, const struct subject *subject)
{
    const struct model_heap *heap = &subject->process->heap;
    if (heap->peak_bytes < MIN_SPIKE_BYTES)
        return;
    struct spike spike = measure(subject);
    spike.resident_bytes = resident_bytes(subject, &spike);
    double peak_bytes = (double)heap->peak_bytes;
    if (spike.resident_bytes < MIN_SPIKE_BYTES ||
        spike.bytes <
            MIN_SPIKE_SHARE * fmax(peak_bytes, (double)subject->process->peak_rss_bytes) ||
        is_address_space(subject, spike.bytes, spike.bytes - spike.resident_bytes) ||
        !is_passing(&spike, peak_bytes) ||
        ((is_working_copies(subject, &spike) || is_all_its_work(subject, &spike)) &&
         !subject_is_service(analysis, subject)))
        return;

    struct blame blame = {.program = &analysis->program,
                          .noise = analysis_heap_noise(analysis, subject)};
    VEC_EACH (site, &subject->sites)
        if (!suppressions_cover_site(analysis->suppressions, analysis->model, FINDING_PEAK, *site))
            VEC_PUSH(&blame.suspects, heap_suspect(*site, excess(&spike, *site)));
    blame_assign(&blame);
    blame_group(&blame, BY_FUNCTION);
    const struct culprit *top = blame.culprits.items;
    double least_bytes =
        fmin(MIN_SPIKE_BYTES, MIN_SMALL_OWNER_SHARE * (double)subject->process->peak_rss_bytes);
    if (top && top->weight >= fmax(MIN_OWNER_SHARE * spike.bytes, least_bytes) &&
        !analysis_has(analysis, subject, FINDING_GROWTH, top->worst->frame))
        report(analysis, subject, &blame, &spike);
    blame_free(&blame);
}

static void find_peaks(struct analysis *analysis, const struct subject *subject)
{
    find_heap_peak(analysis, subject);
    find_mapped_memory(analysis, subject);
}

const struct rule rule_peak = {
    .label = "PEAK",
    .unit = "bytes",
    .advice = "Work in smaller pieces, or free them sooner.",
    .table = SOURCE_HEAP,
    .examine_process = find_peaks,
};
