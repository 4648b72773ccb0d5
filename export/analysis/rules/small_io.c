/* Reads and writes that a buffer would have saved. */
#include "export/analysis/rules/waste.h"
#include "export/base/units.h"

enum {
    SMALL_BYTES = 256,
    MIN_SMALL_CALLS = 1000,
    MIN_CALLS_PER_ROUND = 4, /* for each open, sync, wait or reply: fewer cannot be merged */
    SLIGHT_CALLS = 2000,
    GRAVE_CALLS = 100000000,
};

static bool is_small(const struct analysis *analysis, const struct model_call_total *total)
{
    const char *path = model_string(analysis->model, total->object);
    if (!total->bytes || total->traits & TRAIT_NESTED || total->errors > total->count / 2 ||
        total->bytes / SMALL_BYTES >= total->count || path_starts_with(path, "/dev/pts/") ||
        path_starts_with(path, "/dev/tty") || path_starts_with(path, "udp "))
        return false;
    if (path_is_stream(path))
        return true;
    const struct path_use *use = path_use(&analysis->paths, total->object);
    uint64_t calls = total->action == ACTION_READ ? use->reads : use->writes;
    return calls / MIN_CALLS_PER_ROUND > use->opens + use->syncs;
}

static void judge_small_calls(struct analysis *analysis, const struct subject *subject,
                              const struct blame *blame, const struct culprit *culprit)
{
    const struct model_call_total *worst = culprit->worst->row;
    struct model_call_total sums = culprit_calls(blame, culprit);
    bool reads = worst->action == ACTION_READ;
    /* A message that is awaited, or answered, has to travel alone. */
    uint64_t rounds = subject->waits;
    if (path_is_stream(model_string(analysis->model, worst->object)))
        rounds += reads ? analysis->paths.stream_writes : analysis->paths.stream_reads;
    else
        rounds /= 2;
    if (sums.count / MIN_CALLS_PER_ROUND < rounds)
        return;
    struct finding finding = {.kind = FINDING_SMALL_IO,
                              .process = subject->id,
                              .amount = sums.count,
                              .severity =
                                  severity_between((double)sums.count, SLIGHT_CALLS, GRAVE_CALLS)};
    finding_accuse(&finding, blame, culprit);
    char *paths = culprit_paths(blame, culprit);
    analysis_add(analysis, finding, "%s  %s %s of %s on average took %s: %s",
                 PLACE(analysis->model, finding.frame, culprit->worst->via), COUNT(sums.count),
                 reads ? "reads" : "writes", BYTES((sums.bytes + sums.count / 2) / sums.count),
                 DURATION(sums.total_ns), paths);
    free(paths);
}

static void find_small_io(struct analysis *analysis, const struct subject *subject)
{
    for (enum action action = ACTION_READ; action <= ACTION_WRITE; action++)
        find_waste(
            analysis, subject,
            (struct waste){FINDING_SMALL_IO, action, is_small, MIN_SMALL_CALLS, judge_small_calls});
}

const struct rule rule_small_io = {"SMALL-IO", "calls", "Use a buffer, or flush less often.",
                                   .examine_process = find_small_io};
