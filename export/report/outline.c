#include "export/report/outline.h"

#include <math.h>

#include "export/analysis/analysis.h"
#include "export/report/sections.h"

/* A table is trivial below these, unless a finding points to it. */
static const double MIN_TIME_SHARE = 0.01, MIN_MEMORY_SHARE = 0.02;
enum { MIN_HELD_BYTES = 64 * KB, MIN_RESIDENT_BYTES = 16 * MB, MIN_MOVED_BYTES = MB };
enum { MIN_BLOCKS = 1000, ALLOCATION_NS = 20, MIN_TIME_NS = 1000000 };

/* Memory matters as much as all of the time once a process has this much. */
enum { GRAVE_RSS_BYTES = 1024 * MB };

struct scale {
    const struct printer *printer;
    struct outline outline;
    double run_ns, rss_bytes;
    bool accused[SOURCES];
};

static void note_findings(struct scale *scale)
{
    static const enum source about[FINDING_KINDS] = {
        [FINDING_DEADLOCK] = SOURCE_LOCKS,   [FINDING_FD_LEAK] = SOURCE_IO,
        [FINDING_LEAK] = SOURCE_SCAN,        [FINDING_GROWTH] = SOURCE_HEAP,
        [FINDING_PEAK] = SOURCE_HEAP,        [FINDING_STALL] = SOURCE_CPU,
        [FINDING_CONTENTION] = SOURCE_LOCKS, [FINDING_SMALL_IO] = SOURCE_IO,
        [FINDING_REOPEN] = SOURCE_IO};
    VEC_EACH (finding, &scale->printer->report->findings.list) {
        if (finding->kind == FINDING_LEAK && finding->amount < MIN_HELD_BYTES)
            continue; /* its own line says all that there is to say */
        scale->accused[about[finding->kind]] |= finding->kind != FINDING_UNSEEN;
        scale->accused[SOURCE_SCAN] |= finding->reach == REACH_LOST;
    }
}

static void add(struct scale *scale, struct section section, bool is_trivial)
{
    if (section.importance <= 0)
        return;
    if (is_trivial && !scale->printer->report->options.all)
        scale->outline.has_trivial = true;
    else
        VEC_PUSH(&scale->outline.sections, section);
}

static double memory_importance(const struct scale *scale, double bytes)
{
    return fmin(bytes / scale->rss_bytes, 1) * fmin(sqrt(scale->rss_bytes / GRAVE_RSS_BYTES), 1);
}

/* A job that frees little has the same table for its peak, its end and all that it allocated. */
static bool repeats_the_peak(const struct amounts *sums, const struct measure *measure)
{
    return measure->source == SOURCE_HEAP && measure->weight.unit == UNIT_BYTES &&
           measure->weight.offset != offsetof(struct amounts, peak_bytes) &&
           fabs((double)amount_of(sums, &measure->weight) - (double)sums->peak_bytes) <=
               MIN_MEMORY_SHARE * (double)sums->peak_bytes;
}

static void add_memory_ranking(struct scale *scale, const struct measure *measure,
                               const struct amounts *sums)
{
    double bytes = (double)amount_of(sums, &measure->weight);
    bool accused = scale->accused[measure->source] && bytes > 0;
    /* Address space is often reserved and never touched. */
    double weight = measure->source == SOURCE_MAPPINGS ? 0.25 : 1;
    bool is_small = bytes < MIN_HELD_BYTES || bytes < MIN_MEMORY_SHARE * scale->rss_bytes;
    add(scale,
        (struct section){measure, NULL, weight * memory_importance(scale, bytes) + accused, true},
        repeats_the_peak(sums, measure) || (is_small && !accused));
}

static void add_time_ranking(struct scale *scale, const struct measure *measure,
                             const struct amounts *sums)
{
    enum source source = measure->source;
    double ns = (double)amount_of(sums, &measure->weight) * measure->ranking.ns_each;
    double share = ns / scale->run_ns;
    bool accused = scale->accused[source] && source != SOURCE_HEAP && share > 0;
    bool is_trivial = (share < MIN_TIME_SHARE || ns < MIN_TIME_NS) && !accused &&
                      source != SOURCE_CPU && sums->moved_bytes < MIN_MOVED_BYTES;
    if (source == SOURCE_HEAP)
        is_trivial = sums->allocations < MIN_BLOCKS || share < MIN_TIME_SHARE / 10 ||
                     repeats_the_peak(sums, measure);
    /* Idle threads wait all the time, and the first table has the waits of the others. */
    double importance = fmin(share, source == SOURCE_WAITS ? 0.05 : 1) + accused;
    if (source == SOURCE_IO || source == SOURCE_LOCKS)
        add(scale,
            (struct section){.print = source == SOURCE_IO ? files_print : locks_print,
                             .importance = importance ? nextafter(importance, 9) : 0},
            is_trivial);
    add(scale, (struct section){measure, .importance = importance}, is_trivial);
}

static void print_thread_times(struct printer *printer)
{
    thread_times_print(printer->report, printer->page);
}

static void add_other_tables(struct scale *scale)
{
    const struct model_process *all = &scale->printer->overview.all;
    const struct model_scan *scan = &all->scan;
    double unexplained_bytes = (double)scan->rss_bytes - (double)scan->rss_live_bytes;
    add(scale,
        (struct section){NULL, resident_print, memory_importance(scale, unexplained_bytes), true},
        unexplained_bytes < MIN_RESIDENT_BYTES);
    add(scale,
        (struct section){.print = sizes_print,
                         .importance = fmin((double)all->heap.allocations / scale->run_ns, 1)},
        all->heap.allocations < MIN_BLOCKS ||
            (double)all->heap.allocations * ALLOCATION_NS < MIN_TIME_SHARE / 10 * scale->run_ns);
    bool has_threads = scale->printer->report->rollup.processes->threads > all->members.count;
    add(scale,
        (struct section){.print = print_thread_times,
                         .importance = scale->printer->model->threads.count > 2 ? 0.1 : 0},
        !has_threads);
}

static int most_important_first(const void *left, const void *right)
{
    const struct section *a = left, *b = right;
    int order = COMPARE(b->importance, a->importance);
    return order ? order : COMPARE(b->measure, a->measure);
}

static void lead_with(struct outline *outline, bool memory)
{
    struct section *first = outline->sections.items + outline->leading;
    for (size_t at = 0; outline->leading + at < outline->sections.count; at++) {
        struct section section = first[at];
        if (memory ? section.is_memory : section.measure && section.measure->source == SOURCE_CPU) {
            memmove(first + 1, first, at * sizeof *first);
            *first = section;
            outline->leading++;
            return;
        }
    }
}

struct outline outline_of(const struct printer *printer)
{
    const struct model_process *all = &printer->overview.all;
    struct scale scale = {printer,
                          .run_ns = fmax((double)time_between(all->start_ns, all->end_ns), 1),
                          .rss_bytes = fmax((double)all->peak_rss_bytes, 1)};
    note_findings(&scale);
    MEASURES_EACH (measure, ranking) {
        const struct amounts *sums = &printer->report->rollup.processes->of[measure->source];
        if (measure->ranking.ns_each > 0)
            add_time_ranking(&scale, measure, sums);
        else
            add_memory_ranking(&scale, measure, sums);
    }
    add_other_tables(&scale);
    VEC_SORT(&scale.outline.sections, most_important_first);
    if (scale.outline.sections.count) {
        lead_with(&scale.outline, false);
        lead_with(&scale.outline, true);
    }
    return scale.outline;
}
