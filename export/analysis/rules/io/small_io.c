/* Reads and writes that a buffer would have saved. */
#include <fnmatch.h>
#include <stdio.h>

#include "export/analysis/rules/io/waste.h"
#include "export/base/units.h"

enum {
    SMALL_BYTES = 256,
    MIN_SMALL_CALLS = 1000,
    MIN_CALLS_PER_ROUND = 4, /* for each open, sync, wait or reply: fewer cannot be merged */
    MIN_CALLS_PER_FILE = 2,  /* one line for each file that it handles is a report of progress */
    BUFFER_BYTES = 4096,
};

/* A runtime writes these a line at a time only because it was asked to name its code for us. */
static bool is_for_profiler(const char *path)
{
    return fnmatch("/tmp/perf-*.map", path, 0) == 0 || fnmatch("*/isolate-*-v8.log", path, 0) == 0;
}

static bool is_small(const struct analysis *analysis, const struct model_call_total *total)
{
    const char *path = model_string(analysis->model, total->object);
    if (!total->bytes || total->traits & TRAIT_NESTED || total->errors > total->count / 2 ||
        total->bytes / SMALL_BYTES >= total->count || path_is_terminal(path) ||
        path_starts_with(path, "udp ") || is_for_profiler(path))
        return false;
    if (path_is_stream(path))
        return true;
    const struct path_use *use = path_use(&analysis->paths, total->object);
    uint64_t calls = total->action == ACTION_READ ? use->reads : use->writes;
    return calls / MIN_CALLS_PER_ROUND > use->opens + use->syncs;
}

static uint64_t count_mergeable(const struct analysis *analysis,
                                const struct model_call_total *total)
{
    return total->scattered < total->count && is_small(analysis, total)
               ? total->count - total->scattered
               : 0;
}

static uint32_t count_opened_files(const struct subject *subject)
{
    struct map paths = {0};
    VEC_EACH (total, &subject->totals)
        if ((*total)->action == ACTION_OPEN && (*total)->count > (*total)->errors)
            map_slot(&paths, (*total)->object);
    uint32_t count = paths.count;
    map_free(&paths);
    return count;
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
    if (!sums.count || sums.count / MIN_CALLS_PER_ROUND < rounds ||
        sums.count / MIN_CALLS_PER_FILE < count_opened_files(subject))
        return;
    char calls[128];
    snprintf(calls, sizeof calls, "%s %s of %s on average", COUNT(sums.count),
             reads ? "reads" : "writes", BYTES((sums.bytes + sums.count / 2) / sums.count));
    struct saving saving = {.calls = calls, .mending = "a buffer"};
    for (EACH_SUSPECT(suspect, blame, culprit)) {
        const struct model_call_total *total = suspect->row;
        double ns = waste_call_ns(analysis, total);
        double spared = suspect->weight - (double)total->bytes / BUFFER_BYTES;
        saving.took_ns += ns;
        saving.saved_ns += ns * spared / (double)total->count;
    }
    waste_report(analysis, subject, blame, culprit, FINDING_SMALL_IO, saving);
}

static void find_small_io(struct analysis *analysis, const struct subject *subject)
{
    for (enum action action = ACTION_READ; action <= ACTION_WRITE; action++)
        find_waste(analysis, subject,
                   (struct waste){FINDING_SMALL_IO, action, count_mergeable, MIN_SMALL_CALLS,
                                  judge_small_calls});
}

const struct rule rule_small_io = {"SMALL-IO", "calls", "Use a buffer, or flush less often.",
                                   .examine_process = find_small_io};
