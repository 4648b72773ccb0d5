#include "export/report/page_faults.h"

#include <math.h>

enum { PAGE_BYTES = 4096, PAGES_PER_HUGE_PAGE = 512, PAGES_PER_FILE_FAULT = 16 };
enum { MOST_NS_PER_PAGE = 20000, MIN_FAULTS = 256 };

/* An amount explains another if their ratio is within these. */
static const double LEAST_RATIO = 0.5, MOST_RATIO = 1.5;

static bool is_mapping(const struct model_call_total *total)
{
    return total->category == CATEGORY_MMAP && total->action == ACTION_MAP;
}

/* A suspect's `weight` is all the bytes that it got from the kernel, and `kept` is the most that it
 * had at once. The allocator had to get those too; beyond them it may have reused its blocks. A
 * mapped file does not count: one fault maps many of its pages. */
static void add_suspects(struct blame *blame, const struct worker *processes)
{
    const struct model *model = blame->program->model;
    VEC_EACH (site, &model->totals.heap_sites) {
        double peak_bytes = (double)live_bytes(&site->at_peak);
        if (processes[site->process].is_busy)
            VEC_PUSH(&blame->suspects,
                     (struct suspect){
                         site, site->stack, .weight = fmax((double)site->fresh_bytes, peak_bytes),
                         .volume = (double)site->at_end.allocated_bytes, .kept = peak_bytes,
                         .blocks = (double)site->at_end.allocations});
    }
    VEC_EACH (total, &model->totals.call_totals)
        if (processes[total->process].is_busy && is_mapping(total) && !total->object &&
            !stack_is_runtimes_own(model, total->stack))
            VEC_PUSH(&blame->suspects,
                     (struct suspect){total, total->stack, .weight = (double)total->bytes,
                                      .volume = (double)total->bytes,
                                      .kept = (double)total->live_peak,
                                      .blocks = (double)total->count});
}

/* Picks each function as the rankings do, which is without regard to weights. */
static void group_suspects(struct blame *blame)
{
    VEC(struct suspect) weighed = {0};
    VEC_EACH (suspect, &blame->suspects) {
        VEC_PUSH(&weighed, *suspect);
        suspect->weight = suspect->kept = 0;
    }
    blame_assign(blame);
    for (size_t i = 0; i < weighed.count; i++) {
        blame->suspects.items[i].weight = weighed.items[i].weight;
        blame->suspects.items[i].kept = weighed.items[i].kept;
    }
    VEC_FREE(&weighed);
    blame_group(blame, BY_FUNCTION);
}

static bool explains(double amount, double other)
{
    return amount >= LEAST_RATIO * other && amount <= MOST_RATIO * other;
}

/* How far a function's pages are from explaining the faults: INFINITY if they do not, as when they
 * were never touched. */
static double misfit(const struct blame *blame, const struct culprit *culprit, double faults,
                     double rss_bytes)
{
    double pages = culprit->weight / PAGE_BYTES, peak_bytes = 0;
    for (EACH_SUSPECT(suspect, blame, culprit))
        peak_bytes += suspect->kept;
    if (LEAST_RATIO * peak_bytes > rss_bytes) /* most of it never was resident */
        return INFINITY;
    if (explains(pages, faults))
        return fabs(pages - faults);
    /* A huge page takes one fault for many. Only its being resident shows that it was touched. */
    bool is_huge =
        explains(peak_bytes, rss_bytes) && pages > faults && pages <= faults * PAGES_PER_HUGE_PAGE;
    return is_huge ? 0 : INFINITY;
}

/* One fault maps a few pages of a file, or up to a huge page. If reading the files would take as
 * many faults, fresh memory of the right size may be untouched. */
static bool mapped_files_explain(const struct model *model, const struct worker *processes,
                                 double faults)
{
    double bytes = 0;
    VEC_EACH (total, &model->totals.call_totals)
        if (processes[total->process].is_busy && is_mapping(total) && total->object)
            bytes += (double)total->bytes;
    double pages = bytes / PAGE_BYTES;
    return faults >= pages / PAGES_PER_HUGE_PAGE &&
           faults <= MOST_RATIO * pages / PAGES_PER_FILE_FAULT;
}

struct site page_faults_site(const struct program *program, const struct worker *processes,
                             uint64_t faults, uint64_t kernel_ns)
{
    struct site site = {0};
    if (faults < MIN_FAULTS || !kernel_ns ||
        mapped_files_explain(program->model, processes, (double)faults))
        return site;
    double rss_bytes = 0, least_error = INFINITY;
    for (process_id id = 1; id < program->model->processes.count; id++)
        if (processes[id].is_busy)
            rss_bytes += (double)program->model->processes.items[id].peak_rss_bytes;
    struct blame blame = {.program = program, .scatter = true};
    add_suspects(&blame, processes);
    group_suspects(&blame);
    VEC_EACH (culprit, &blame.culprits) {
        double error = misfit(&blame, culprit, (double)faults, rss_bytes);
        if (culprit->weight / PAGE_BYTES * MOST_NS_PER_PAGE < (double)kernel_ns ||
            error >= least_error)
            continue;
        least_error = error;
        site = (struct site){culprit->worst->frame, .stack = culprit->worst->stack};
    }
    blame_free(&blame);
    return site;
}
