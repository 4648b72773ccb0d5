/* System calls that a buffer, or an open file, would have saved. */
#include "export/analysis/analysis.h"
#include "export/base/units.h"
#include "symbolize/base/memory.h"

enum {
    SMALL_BYTES = 256,
    MIN_SMALL_CALLS = 1000,
    MIN_CALLS_PER_ROUND = 4, /* for each open, sync, wait or reply: fewer cannot be merged */
    MIN_OPENS_OF_A_PATH = 20,
    MIN_REOPENS = 200,
};

static const double MIN_TIME_SHARE = 0.002;

static bool starts_with(const char *text, const char *start)
{
    return strncmp(text, start, strlen(start)) == 0;
}

/* Pipes, sockets and the like have a description for a path. */
static bool is_stream(const char *path)
{
    return *path != '/';
}

static struct path_use *use_of(struct analysis *analysis, string_id path)
{
    uint32_t *row = map_slot(&analysis->path_rows, path);
    if (!*row) {
        VEC_PUSH(&analysis->paths, (struct path_use){0});
        *row = analysis->paths.count;
    }
    return &analysis->paths.items[*row - 1];
}

void count_path_uses(struct analysis *analysis)
{
    const struct model *model = analysis->model;
    VEC_EACH (total, &model->totals.call_totals) {
        if (total->category != CATEGORY_IO && total->category != CATEGORY_MMAP)
            continue;
        struct path_use *use = use_of(analysis, total->object);
        uint64_t done = total->count > total->errors ? total->count - total->errors : 0;
        bool stream = is_stream(model_string(model, total->object));
        if (total->category == CATEGORY_MMAP) {
            use->maps += done;
        } else if (total->action == ACTION_OPEN) {
            use->opens += done;
        } else if (total->action == ACTION_READ) {
            use->reads += done;
            analysis->stream_reads += stream ? done : 0;
        } else if (total->action == ACTION_WRITE) {
            use->writes += done;
            analysis->stream_writes += stream ? done : 0;
        } else if (total->action == ACTION_SYNC) {
            use->syncs += done;
        } else if (total->traits & TRAIT_REMOVES) {
            use->removals += done;
        }
    }
}

static bool is_small(struct analysis *analysis, const struct model_call_total *total)
{
    const char *path = model_string(analysis->model, total->object);
    if (!total->bytes || total->errors > total->count / 2 ||
        total->bytes / SMALL_BYTES >= total->count || starts_with(path, "/dev/pts/") ||
        starts_with(path, "/dev/tty") || starts_with(path, "udp "))
        return false;
    if (is_stream(path))
        return true;
    const struct path_use *use = use_of(analysis, total->object);
    uint64_t calls = total->action == ACTION_READ ? use->reads : use->writes;
    return calls / MIN_CALLS_PER_ROUND > use->opens + use->syncs;
}

/* Groups only the guilty suspects, once the others have served as evidence. */
static void blame_the_guilty(struct lineup *lineup)
{
    lineup_blame(lineup);
    size_t kept = 0;
    VEC_EACH (suspect, &lineup->suspects)
        if (suspect->guilt > 0)
            lineup->suspects.items[kept++] = *suspect;
    lineup->suspects.count = kept;
    lineup_group(lineup, BY_FUNCTION);
}

static bool costs_time(const struct subject *subject, const struct call_sums *sums)
{
    return (double)sums->total_ns >= MIN_TIME_SHARE * (double)subject->lifetime_ns;
}

static void judge_small_calls(struct analysis *analysis, const struct subject *subject,
                              const struct lineup *lineup, const struct culprit *culprit)
{
    const struct model_call_total *worst = culprit->worst->row;
    struct call_sums sums = culprit_calls(lineup, culprit);
    bool reads = worst->action == ACTION_READ;
    /* A message that is awaited, or answered, has to travel alone. */
    uint64_t rounds = subject->waits;
    if (is_stream(model_string(analysis->model, worst->object)))
        rounds += reads ? analysis->stream_writes : analysis->stream_reads;
    else
        rounds /= 2;
    if (sums.count / MIN_CALLS_PER_ROUND < rounds || !costs_time(subject, &sums))
        return;
    struct finding finding = {.kind = FINDING_SMALL_IO,
                              .process = subject->id,
                              .amount = sums.count,
                              .severity = severity_between((double)sums.count, 2000, 1e8)};
    finding_accuse(&finding, lineup, culprit);
    char *paths = culprit_paths(lineup, culprit);
    analysis_add(analysis, finding, "%s  %s %s of %s on average took %s: %s",
                 PLACE(analysis->model, finding.frame, culprit->worst->via), COUNT(sums.count),
                 reads ? "reads" : "writes", BYTES((sums.bytes + sums.count / 2) / sums.count),
                 DURATION(sums.total_ns), paths);
    free(paths);
}

typedef bool call_test(struct analysis *analysis, const struct model_call_total *total);
typedef void culprit_judge(struct analysis *analysis, const struct subject *subject,
                           const struct lineup *lineup, const struct culprit *culprit);

struct waste {
    enum finding_kind kind;
    enum action action;
    call_test *is_wasteful;
    uint64_t min_calls;
    culprit_judge *judge;
};

static void find_waste(struct analysis *analysis, const struct subject *subject, struct waste waste)
{
    struct lineup lineup = {.program = &analysis->program};
    uint64_t all = 0;
    VEC_EACH (row, &subject->totals) {
        const struct model_call_total *total = *row;
        if (total->category != CATEGORY_IO || total->action != waste.action ||
            analysis_ignores(analysis, waste.kind, total->stack))
            continue;
        uint64_t calls = waste.is_wasteful(analysis, total) ? total->count : 0;
        all += calls;
        VEC_PUSH(&lineup.suspects, call_suspect(total, (double)calls));
    }
    if (all >= waste.min_calls)
        blame_the_guilty(&lineup);
    VEC_EACH (culprit, &lineup.culprits)
        if (culprit->guilt >= (double)waste.min_calls && culprit->guilt < 0x1p63)
            waste.judge(analysis, subject, &lineup, culprit);
    lineup_free(&lineup);
}

void find_small_io(struct analysis *analysis, const struct subject *subject)
{
    for (enum action action = ACTION_READ; action <= ACTION_WRITE; action++)
        find_waste(
            analysis, subject,
            (struct waste){FINDING_SMALL_IO, action, is_small, MIN_SMALL_CALLS, judge_small_calls});
}

/* Opening again is right for a file that is new each time, or that others have changed. */
static bool is_reopened(struct analysis *analysis, const struct model_call_total *total)
{
    const char *path = model_string(analysis->model, total->object);
    if (is_stream(path) || starts_with(path, "/proc/") || starts_with(path, "/sys/") ||
        total->errors > total->count / 2 || total->count < 2)
        return false;
    const struct path_use *use = use_of(analysis, total->object);
    uint64_t often = use->opens / 4;
    bool is_read = use->reads + use->maps > often, is_written = use->writes > often;
    return use->opens >= MIN_OPENS_OF_A_PATH && use->removals <= often && is_read != is_written;
}

static void judge_reopens(struct analysis *analysis, const struct subject *subject,
                          const struct lineup *lineup, const struct culprit *culprit)
{
    struct call_sums sums = culprit_calls(lineup, culprit);
    if (sums.count / MIN_OPENS_OF_A_PATH < sums.objects || !costs_time(subject, &sums) ||
        analysis_has(analysis, subject, FINDING_FD_LEAK, culprit->worst->frame))
        return;
    struct finding finding = {.kind = FINDING_REOPEN,
                              .process = subject->id,
                              .amount = sums.count,
                              .severity = severity_between((double)sums.count, 1000, 1e8)};
    finding_accuse(&finding, lineup, culprit);
    char *paths = culprit_paths(lineup, culprit);
    analysis_add(analysis, finding, "%s  %s opens of the same file%s took %s: %s",
                 PLACE(analysis->model, finding.frame, culprit->worst->via), COUNT(sums.count),
                 PLURAL(sums.objects), DURATION(sums.total_ns), paths);
    free(paths);
}

void find_reopens(struct analysis *analysis, const struct subject *subject)
{
    find_waste(
        analysis, subject,
        (struct waste){FINDING_REOPEN, ACTION_OPEN, is_reopened, MIN_REOPENS, judge_reopens});
}
