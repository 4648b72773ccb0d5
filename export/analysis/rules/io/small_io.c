/* Reads and writes that a buffer would have saved. */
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

/* A terminal shows each line at once, and messages and events cannot be joined. A runtime writes
 * its code map a line at a time only because it was asked to name its code for us. */
static bool can_be_buffered(enum file_kind kind)
{
    return kind != FILE_DEVICE && kind != FILE_MESSAGE_SOCKET && kind != FILE_EVENTS &&
           kind != FILE_CODE_MAP;
}

static bool is_small(const struct analysis *analysis, const struct model_call_total *total)
{
    if (!total->bytes || total->traits & TRAIT_NESTED || total->errors > total->count / 2 ||
        total->bytes / SMALL_BYTES >= total->count ||
        !can_be_buffered(file_kind_of(&analysis->files, total)))
        return false;
    const struct file_use *use = file_use(&analysis->files, total->object);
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
    if (file_is_channel(file_kind_of(&analysis->files, worst)))
        rounds += reads ? analysis->files.channel_writes : analysis->files.channel_reads;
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

const struct rule rule_small_io = {
    .label = "SMALL-IO",
    .unit = "calls",
    .advice = "Use a buffer, or flush less often.",
    .table = SOURCE_IO,
    .examine_process = find_small_io,
};
