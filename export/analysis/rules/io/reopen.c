/* Opens that keeping the file open would have saved. */
#include <math.h>
#include <stdio.h>

#include "export/analysis/rules/io/waste.h"
#include "export/base/units.h"

enum {
    MIN_OPENS_OF_A_PATH = 20,
    MIN_REOPENS = 200,
    MAX_OPENS_PER_USE = 4,  /* a path is read, written or removed only if that happens this often */
    MAX_READS_PER_OPEN = 4, /* more are the work itself */
};

/* Opening again is right for a file that is new each time, or that others have changed. To open
 * a named pipe is to meet its other end. */
static bool is_reopened(const struct analysis *analysis, const struct model_call_total *total)
{
    enum file_kind kind = file_kind_of(&analysis->files, total);
    if (kind <= FILE_PRESUMED || kind == FILE_KERNEL || file_is_channel(kind) ||
        total->errors > total->count / 2 || total->count < 2)
        return false;
    const struct file_use *use = file_use(&analysis->files, total->object);
    uint64_t often = use->opens / MAX_OPENS_PER_USE;
    bool is_read = use->reads + use->maps > often, is_written = use->writes > often;
    return use->opens >= MIN_OPENS_OF_A_PATH && use->removals <= often && is_read != is_written;
}

static uint64_t count_reopens(const struct analysis *analysis, const struct model_call_total *total)
{
    return is_reopened(analysis, total) ? total->count : 0;
}

/* The culprit's part of the closes of its files, and of the few reads that fetch their contents. */
static double companions_ns(const struct analysis *analysis, const struct subject *subject,
                            const struct blame *blame, const struct culprit *culprit)
{
    struct map own = {0}, all = {0}; /* opens, by path */
    for (EACH_SUSPECT(suspect, blame, culprit)) {
        const struct model_call_total *total = suspect->row;
        *map_slot(&own, total->object) += (uint32_t)total->count;
    }
    VEC_EACH (total, &subject->totals)
        if ((*total)->action == ACTION_OPEN && map_get(&own, (*total)->object))
            *map_slot(&all, (*total)->object) += (uint32_t)(*total)->count;
    double ns = 0;
    VEC_EACH (row, &subject->totals) {
        const struct model_call_total *total = *row;
        double opens = map_get(&all, total->object);
        if (total->category != CATEGORY_IO || !opens)
            continue;
        const struct file_use *use = file_use(&analysis->files, total->object);
        bool fetches = total->action == ACTION_READ &&
                       use->reads / MAX_READS_PER_OPEN < use->opens &&
                       file_is_stored(file_kind_of(&analysis->files, total));
        if (total->action == ACTION_CLOSE || fetches)
            ns += waste_call_ns(analysis, total) * fmin(map_get(&own, total->object) / opens, 1);
    }
    map_free(&own);
    map_free(&all);
    return ns;
}

static void judge_reopens(struct analysis *analysis, const struct subject *subject,
                          const struct blame *blame, const struct culprit *culprit)
{
    struct model_call_total sums = culprit_calls(blame, culprit);
    uint32_t objects = culprit_objects(blame, culprit);
    if (sums.count / MIN_OPENS_OF_A_PATH < objects ||
        analysis_has(analysis, subject, FINDING_FD_LEAK, culprit->worst->frame))
        return;
    char calls[128];
    snprintf(calls, sizeof calls, "%s opens of the same file%s", COUNT(sums.count),
             PLURAL(objects));
    struct saving saving = {.calls = calls,
                            .mending = objects == 1 ? "keeping it" : "keeping them"};
    for (EACH_SUSPECT(suspect, blame, culprit))
        saving.took_ns += waste_call_ns(analysis, suspect->row);
    saving.saved_ns = saving.took_ns += companions_ns(analysis, subject, blame, culprit);
    waste_report(analysis, subject, blame, culprit, FINDING_REOPEN, saving);
}

static void find_reopens(struct analysis *analysis, const struct subject *subject)
{
    find_waste(
        analysis, subject,
        (struct waste){FINDING_REOPEN, ACTION_OPEN, count_reopens, MIN_REOPENS, judge_reopens});
}

const struct rule rule_reopen = {
    .label = "REOPEN",
    .unit = "calls",
    .advice = "Keep the file open, or keep its contents.",
    .table = SOURCE_IO,
    .examine_process = find_reopens,
};
