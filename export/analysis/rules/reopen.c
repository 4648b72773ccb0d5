/* Opens that keeping the file open would have saved. */
#include "export/analysis/rules/waste.h"
#include "export/base/units.h"

enum {
    MIN_OPENS_OF_A_PATH = 20,
    MIN_REOPENS = 200,
    MAX_OPENS_PER_USE = 4, /* a path is read, written or removed only if that happens this often */
    SLIGHT_CALLS = 1000,
    GRAVE_CALLS = 100000000,
};

/* Opening again is right for a file that is new each time, or that others have changed. */
static bool is_reopened(const struct analysis *analysis, const struct model_call_total *total)
{
    const char *path = model_string(analysis->model, total->object);
    if (path_is_stream(path) || path_starts_with(path, "/proc/") ||
        path_starts_with(path, "/sys/") || total->errors > total->count / 2 || total->count < 2)
        return false;
    const struct path_use *use = path_use(&analysis->paths, total->object);
    uint64_t often = use->opens / MAX_OPENS_PER_USE;
    bool is_read = use->reads + use->maps > often, is_written = use->writes > often;
    return use->opens >= MIN_OPENS_OF_A_PATH && use->removals <= often && is_read != is_written;
}

static void judge_reopens(struct analysis *analysis, const struct subject *subject,
                          const struct blame *blame, const struct culprit *culprit)
{
    struct model_call_total sums = culprit_calls(blame, culprit);
    uint32_t objects = culprit_objects(blame, culprit);
    if (sums.count / MIN_OPENS_OF_A_PATH < objects ||
        analysis_has(analysis, subject, FINDING_FD_LEAK, culprit->worst->frame))
        return;
    struct finding finding = {.kind = FINDING_REOPEN,
                              .process = subject->id,
                              .amount = sums.count,
                              .severity =
                                  severity_between((double)sums.count, SLIGHT_CALLS, GRAVE_CALLS)};
    finding_accuse(&finding, blame, culprit);
    char *paths = culprit_paths(blame, culprit);
    analysis_add(analysis, finding, "%s  %s opens of the same file%s took %s: %s",
                 PLACE(analysis->model, finding.frame, culprit->worst->via), COUNT(sums.count),
                 PLURAL(objects), DURATION(sums.total_ns), paths);
    free(paths);
}

static void find_reopens(struct analysis *analysis, const struct subject *subject)
{
    find_waste(
        analysis, subject,
        (struct waste){FINDING_REOPEN, ACTION_OPEN, is_reopened, MIN_REOPENS, judge_reopens});
}

const struct rule rule_reopen = {"REOPEN", "calls", "Keep the file open, or keep its contents.",
                                 .examine_process = find_reopens};
