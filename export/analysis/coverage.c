#include "export/analysis/coverage.h"

#include <math.h>

#include "export/analysis/base/analysis.h"
#include "export/base/numbers.h"
#include "symbolize/base/memory.h"

static bool is_passed_over(const struct model_process *process)
{
    return process->scan.outcome == SCAN_PASSED_OVER || process->scan.outcome == SCAN_OFF;
}

static bool is_left_out(const struct model_process *process)
{
    return scan_outcome_is_left_out(coverage_outcome(process));
}

static uint64_t rise_bytes(const struct trend *heap)
{
    double top = trend_max(heap), end = heap->values[heap->count - 1], gain = top - heap->values[0];
    if (end < CLEANED_BELOW * top || end - heap->values[(heap->count - 1) * 2 / 3] < MIN_GAIN_BYTES)
        return 0;
    /* The gain leaves out the step up to the first point. */
    return whole(fmin(gain / (1 - heap->step), top));
}

static void find_risers(struct coverage *coverage, int32_t pid)
{
    const struct model *model = coverage->model;
    VEC(struct heap {
        process_id process;
        struct trend trend;
    })
    heaps = {0};
    struct map places = {0};
    VEC_EACH (site, &model->totals.heap_sites) {
        const struct model_process *process = &model->processes.items[site->process];
        if (!is_passed_over(process) || (pid && process->pid != pid))
            continue;
        struct heap *heap =
            VEC_AT_KEY(&heaps, &places, site->process,
                       (struct heap){site->process, trend_for_heap(process, process->end_ns)});
        trend_add_site(&heap->trend, site);
    }
    VEC_EACH (heap, &heaps) {
        uint64_t bytes = rise_bytes(&heap->trend);
        coverage->risers += bytes > 0;
        if (bytes > coverage->rise_bytes) {
            coverage->rise_bytes = bytes;
            coverage->riser = heap->process;
        }
    }
    VEC_FREE(&heaps);
    map_free(&places);
}

static bool explains_better(const struct model_process *a, const struct model_process *b)
{
    return is_left_out(a) != is_left_out(b) ? is_left_out(a)
                                            : a->heap.leaked_bytes > b->heap.leaked_bytes;
}

static uint64_t life_ns(const struct model_process *process)
{
    return process->is_group ? 0 : time_between(process->start_ns, process->end_ns);
}

static void add_unscanned(struct coverage *coverage, process_id id)
{
    const struct model_process *all = coverage->model->processes.items, *process = &all[id];
    if (life_ns(process) >= life_ns(&all[coverage->longest_unscanned]))
        coverage->longest_unscanned = id;
    coverage->unscanned += process->is_group ? process->members.unscanned : 1;
    coverage->passed_over += process->is_group ? process->members.left_out : is_left_out(process);
}

static void add_unparsed(struct coverage *coverage, process_id id)
{
    const struct model_process *all = coverage->model->processes.items;
    if (all[id].scan.unparsed_bytes > all[coverage->most_unparsed].scan.unparsed_bytes)
        coverage->most_unparsed = id;
    coverage->unparsed_bytes += all[id].scan.unparsed_bytes;
}

const char *coverage_reason(const struct model *model, enum scan_outcome outcome)
{
    return model->narrowed ? "a scan cannot be narrowed to a part of the run"
                           : scan_outcome_reason(outcome);
}

struct coverage coverage_of(const struct model *model, int32_t pid)
{
    struct coverage coverage = {.model = model};
    const struct model_process *example = NULL;
    enum scan_outcome otherwise = SCAN_UNKNOWN;
    for (process_id id = 1; id < model->processes.count; id++) {
        const struct model_process *process = &model->processes.items[id];
        if (pid && process->pid != pid)
            continue;
        coverage.lost_bytes += process->scan.unreachable_bytes;
        add_unparsed(&coverage, id);
        if (process->attach.unseen_threads >
            model->processes.items[coverage.least_seen].attach.unseen_threads)
            coverage.least_seen = id;
        if (process->scan.outcome == SCAN_DONE) {
            coverage.scanned++;
            coverage.scanned_bytes += process->heap.leaked_bytes;
            coverage.estimated |= process->heap.estimated;
            coverage.lost_is_estimated |= process->heap.estimated && !process->scan.is_counted;
        } else if (process->end == END_EXEC) {
            otherwise = process->scan.outcome;
        } else if (model_lacks_scan(process) || process->members.unscanned) {
            add_unscanned(&coverage, id);
            example = !example || explains_better(process, example) ? process : example;
        }
    }
    coverage.reason = coverage_reason(model, example ? coverage_outcome(example) : otherwise);
    if (coverage.passed_over)
        find_risers(&coverage, pid);
    return coverage;
}

char *coverage_note(const struct coverage *coverage)
{
    const struct model_process *riser = &coverage->model->processes.items[coverage->riser];
    if (riser->scan.outcome != SCAN_PASSED_OVER)
        return NULL;
    char more[64] = "";
    if (coverage->risers > 1)
        snprintf(more, sizeof more, ", like %s other%s", COUNT(coverage->risers - 1),
                 PLURAL(coverage->risers - 1));
    return xasprintf("the heap of %s (pid %d) rose by %s %s, and was not scanned%s; "
                     "--leaks all would tell whether that is a leak",
                     model_process_name(coverage->model, riser), riser->pid,
                     BYTES(coverage->rise_bytes),
                     riser->end == END_RUNNING ? "so far" : "until its end", more);
}
