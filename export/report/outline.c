#include "export/report/outline.h"

#include <math.h>

#include "export/analysis/base/analysis.h"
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
    unsigned accused; /* a bit for each source that a finding points to */
};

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

static bool repeats_the_peak(const struct amounts *sums, const struct measure *measure)
{
    return measure->ranking.may_repeat_peak &&
           fabs((double)amount_of(sums, &measure->weight) - (double)sums->peak_bytes) <=
               MIN_MEMORY_SHARE * (double)sums->peak_bytes;
}

static bool is_accused(const struct scale *scale, const struct measure *measure,
                       const struct amounts *sums)
{
    return scale->accused >> measure->source & 1 && !measure->ranking.is_heap_churn &&
           amount_of(sums, &measure->weight);
}

static double importance_of(const struct measure *measure, double share, bool accused)
{
    double factor = measure->ranking.share_factor, most = measure->ranking.max_share;
    return fmin(share * (factor ? factor : 1), most ? most : 1) + accused;
}

static void add_memory_ranking(struct scale *scale, const struct measure *measure,
                               const struct amounts *sums)
{
    double bytes = (double)amount_of(sums, &measure->weight);
    bool accused = is_accused(scale, measure, sums);
    bool is_small = bytes < MIN_HELD_BYTES || bytes < MIN_MEMORY_SHARE * scale->rss_bytes;
    add(scale,
        (struct section){measure, NULL,
                         importance_of(measure, memory_importance(scale, bytes), accused), true},
        repeats_the_peak(sums, measure) || (is_small && !accused && !measure->ranking.leads));
}

static void add_time_ranking(struct scale *scale, const struct measure *measure,
                             const struct amounts *sums)
{
    static void (*const print_objects[SUM_BY_KINDS])(struct printer *) = {
        [BY_FILE] = files_print, [BY_LOCK] = locks_print};
    double ns = (double)amount_of(sums, &measure->weight) * measure->ranking.ns_each;
    double share = ns / scale->run_ns;
    bool accused = is_accused(scale, measure, sums);
    bool is_trivial = (share < MIN_TIME_SHARE || ns < MIN_TIME_NS) && !accused &&
                      !measure->ranking.leads && sums->moved_bytes < MIN_MOVED_BYTES;
    if (measure->ranking.is_heap_churn)
        is_trivial = sums->allocations < MIN_BLOCKS || share < MIN_TIME_SHARE / 10 ||
                     repeats_the_peak(sums, measure);
    double importance = importance_of(measure, share, accused);
    enum sum_by objects = sources[measure->source].objects;
    if (objects) /* their list comes just before the ranking */
        add(scale,
            (struct section){.print = print_objects[objects],
                             .importance = importance ? nextafter(importance, INFINITY) : 0},
            is_trivial);
    add(scale, (struct section){measure, .importance = importance}, is_trivial);
}

static void print_thread_times(struct printer *printer)
{
    thread_times_print(printer->report, printer->page);
}

static void add_other_tables(struct scale *scale)
{
    const struct model_process *all = &scale->printer->run.all;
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
        if (memory ? section.is_memory : section.measure && section.measure->ranking.leads) {
            memmove(first + 1, first, at * sizeof *first);
            *first = section;
            outline->leading++;
            return;
        }
    }
}

struct outline outline_of(const struct printer *printer)
{
    const struct model_process *all = &printer->run.all;
    struct scale scale = {printer,
                          .run_ns = fmax((double)time_between(all->start_ns, all->end_ns), 1),
                          .rss_bytes = fmax((double)all->peak_rss_bytes, 1)};
    VEC_EACH (finding, &printer->report->findings.list)
        scale.accused |= finding_tables(finding);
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
