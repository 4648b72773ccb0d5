/* The ranks of a job, side by side. */
#include "export/base/numbers.h"
#include "export/base/units.h"
#include "export/report/sections.h"
#include "symbolize/base/memory.h"

enum { TIME, CPU, HEAP, RSS, IO_TIME, IO_BYTES, LOCK_WAIT, OTHER_WAIT, COLUMNS };

static const char *const column_keys[COLUMNS] = {"duration_ns",    "cpu_ns",       "peak_bytes",
                                                 "peak_rss_bytes", "io_ns",        "io_bytes",
                                                 "lock_wait_ns",   "other_wait_ns"};

/* Sums over a rank's processes, except that a peak is the largest process's. */
struct rank {
    int32_t number;
    string_id host;
    uint64_t start_ns, end_ns;
    uint64_t values[COLUMNS];
    bool estimated;
};

typedef VEC(struct rank) rank_list;

static void add_process(struct rank *rank, const struct model_process *process,
                        const struct process_rollup *sums)
{
    lower_to(&rank->start_ns, process->start_ns);
    raise_to(&rank->end_ns, process->end_ns);
    rank->values[TIME] = time_between(rank->start_ns, rank->end_ns);
    rank->values[CPU] += process->cpu_ns;
    raise_to(&rank->values[HEAP], process->heap.peak_bytes);
    raise_to(&rank->values[RSS], process->peak_rss_bytes);
    rank->values[IO_TIME] += sums->of[SOURCE_IO].time_ns;
    rank->values[IO_BYTES] += sums->of[SOURCE_IO].moved_bytes;
    rank->values[LOCK_WAIT] += sums->of[SOURCE_LOCKS].time_ns;
    rank->values[OTHER_WAIT] += sums->of[SOURCE_WAITS].time_ns;
    rank->estimated |= process->heap.estimated;
}

static int compare_ranks(const void *left, const void *right)
{
    return COMPARE(((const struct rank *)left)->number, ((const struct rank *)right)->number);
}

static rank_list sum_ranks(const struct report *report)
{
    const struct model *model = report->model;
    rank_list ranks = {0};
    struct map places = {0};
    for (process_id id = 1; id < model->processes.count; id++) {
        const struct model_process *process = &model->processes.items[id];
        if (process->rank < 0 || !report_covers(model, report->options.pid, id))
            continue;
        struct rank first = {process->rank, process->host, .start_ns = UINT64_MAX};
        add_process(VEC_AT_KEY(&ranks, &places, process->rank, first), process,
                    &report->rollup.processes[id]);
    }
    map_free(&places);
    VEC_SORT(&ranks, compare_ranks);
    return ranks;
}

static void add_row(struct table *table, const char *label, const struct rank *rank,
                    const char *host)
{
    const uint64_t *values = rank->values;
    table_add(table, "%s\t%s\t%s\t%s%s\t%s\t%s\t%s\t%s\t%s", label, DURATION(values[TIME]),
              DURATION(values[CPU]), rank->estimated ? "~" : "", BYTES(values[HEAP]),
              BYTES(values[RSS]), DURATION(values[IO_TIME]), DURATION(values[LOCK_WAIT]),
              DURATION(values[OTHER_WAIT]), host);
}

/* An outlier must show even if its own row does not. */
static void add_extremes(struct table *table, const rank_list *ranks)
{
    struct rank least = ranks->items[0], most = least;
    VEC_EACH (rank, ranks) {
        for (int i = 0; i < COLUMNS; i++) {
            lower_to(&least.values[i], rank->values[i]);
            raise_to(&most.values[i], rank->values[i]);
        }
        least.estimated = most.estimated |= rank->estimated;
    }
    char *all = xasprintf("of all %s ranks", COUNT(ranks->count));
    add_row(table, "min", &least, all);
    add_row(table, "max", &most, all);
    free(all);
}

void ranks_print(const struct report *report, const struct page *page)
{
    rank_list ranks = sum_ranks(report);
    if (ranks.count > 1) {
        size_t shown = report_list_rows(report, ranks.count);
        struct table table = {0};
        table_add(&table, "rank\ttime\tCPU\theap\tRSS\tI/O\tlocks\twaits\thost");
        for (const struct rank *rank = ranks.items; rank < ranks.items + shown; rank++)
            add_row(&table, COUNT(rank->number), rank, model_string(report->model, rank->host));
        if (shown < ranks.count)
            add_extremes(&table, &ranks);
        table_print(&table, page, "Ranks");
    }
    VEC_FREE(&ranks);
}

void ranks_put_json(const struct report *report, struct json *json)
{
    rank_list ranks = sum_ranks(report);
    json_array(json, "ranks");
    VEC_EACH (rank, &ranks) {
        json_object(json, NULL);
        json_signed(json, "rank", rank->number);
        json_string(json, "host", rank->host ? model_string(report->model, rank->host) : NULL);
        for (int i = 0; i < COLUMNS; i++)
            json_unsigned(json, column_keys[i], rank->values[i]);
        json_bool(json, "estimated", rank->estimated);
        json_end(json);
    }
    json_end(json);
    VEC_FREE(&ranks);
}
