/* The report's tables of where the time went, and of the programs of a tree. */
#include "export/report/sections.h"

#include "export/base/numbers.h"
#include "export/model/model_json.h"
#include "symbolize/base/memory.h"

enum { MIN_PART_PERCENT = 1 };

void time_print(const struct report *report, const struct page *page)
{
    const struct budget *budget = &report->budget;
    struct table table = {.model = report->model};
    uint64_t rest_ns = budget->whole_ns - budget->paused_ns;
    table_add(&table, "share\ttime\twhere");
    for (size_t i = 0; i < budget->parts.count && i < report->options.top; i++) {
        const struct part *part = &budget->parts.items[i];
        if (part->kind == PART_PAUSED)
            continue;
        if (budget_percent(budget, part->ns) < MIN_PART_PERCENT)
            break;
        char *what = budget_describe(budget, part);
        table_add(&table, "%.0f%%\t%s\t%s", budget_percent(budget, part->ns), DURATION(part->ns),
                  what)
            ->stack = report->options.stacks ? part->site.stack : 0;
        rest_ns -= part->ns;
        free(what);
    }
    if (budget_percent(budget, rest_ns) >= MIN_PART_PERCENT)
        table_add(&table, "%.0f%%\t%s\tin smaller parts", budget_percent(budget, rest_ns),
                  DURATION(rest_ns));
    table_print(&table, page,
                budget->threads > 1 ? "Where the busy threads' time went" : "Where the time went");
}

static int most_running_first(const void *left, const void *right)
{
    const struct model_thread *a = left, *b = right;
    int order = COMPARE(b->time.running_ns + b->time.io_ns, a->time.running_ns + a->time.io_ns);
    return order ? order : COMPARE(a->tid, b->tid);
}

static void add_time_row(struct table *table, const struct model_time *time, bool has_pauses,
                         char *what)
{
    table_add(table, "%s\t%s\t%s\t%s\t%s\t%s\t%s%s%s", DURATION(time->running_ns),
              DURATION(time->runnable_ns), DURATION(time->io_ns), DURATION(time->lock_ns),
              DURATION(time->wait_ns), DURATION(time->other_ns),
              has_pauses ? DURATION(time->paused_ns) : "", has_pauses ? "\t" : "", what);
    free(what);
}

void thread_times_print(const struct report *report, const struct page *page)
{
    const struct model *model = report->model;
    VEC(struct model_thread) order = {0};
    VEC_EACH (thread, &model->threads)
        if (time_whole_ns(&thread->time) && report_lists(report, thread->process))
            VEC_PUSH(&order, *thread);
    VEC_SORT(&order, most_running_first);
    struct table table = {0};
    struct model_time rest = {0};
    bool has_pauses = false;
    VEC_EACH (thread, &order)
        has_pauses |= thread->time.paused_ns > 0;
    table_add(&table, "running\tno core\tI/O\tlocks\twaits\tother\t%sthread",
              has_pauses ? "paused\t" : "");
    for (size_t i = 0; i < order.count && order.count > 1; i++)
        if (i < report->options.top)
            add_time_row(
                &table, &order.items[i].time, has_pauses,
                xasprintf("%s %d", model_string(model, order.items[i].name), order.items[i].tid));
        else
            time_add(&rest, &order.items[i].time);
    if (time_whole_ns(&rest))
        add_time_row(&table, &rest, has_pauses,
                     concat(COUNT(order.count - report->options.top), " more", NULL));
    table_print(&table, page, "Time by thread (I/O, locks, waits and other are time asleep)");
    VEC_FREE(&order);
}

static void put_time_members(struct json *json, const struct model_time *time)
{
    json_unsigned(json, "running_ns", time->running_ns);
    json_unsigned(json, "runnable_ns", time->runnable_ns);
    json_unsigned(json, "io_ns", time->io_ns);
    json_unsigned(json, "lock_ns", time->lock_ns);
    json_unsigned(json, "wait_ns", time->wait_ns);
    json_unsigned(json, "other_ns", time->other_ns);
    json_unsigned(json, "paused_ns", time->paused_ns);
}

void time_put_json(struct json *json, const struct model_time *time)
{
    if (!time_whole_ns(time)) {
        json_string(json, "time", NULL);
        return;
    }
    json_object(json, "time");
    put_time_members(json, time);
    json_unsigned(json, "system_ns", time->system_ns);
    json_end(json);
}

static void put_threads(const struct report *report, struct json *json)
{
    json_array(json, "thread_times");
    VEC_EACH (thread, &report->model->threads) {
        if (!time_whole_ns(&thread->time) || !report_lists(report, thread->process))
            continue;
        json_object(json, NULL);
        json_unsigned(json, "process", thread->process);
        json_signed(json, "tid", thread->tid);
        model_json_string(json, "thread", report->model, thread->name);
        put_time_members(json, &thread->time);
        json_end(json);
    }
    json_end(json);
}

void budget_put_json(const struct report *report, struct json *json)
{
    static const char *const kinds[] = {
        [PART_CALLS] = "calls",     [PART_COMPUTING] = "computing", [PART_KERNEL] = "kernel",
        [PART_LOADING] = "loading", [PART_NO_CORE] = "runnable",    [PART_ELSEWHERE] = "other",
        [PART_PAUSED] = "paused"};
    const struct model *model = report->model;
    struct model_time all = {0};
    for (process_id id = 1; id < model->processes.count; id++)
        if (report_covers(model, report->options.pid, id))
            time_add(&all, &model->processes.items[id].time);
    time_put_json(json, &all);
    json_array(json, "time_parts");
    for (size_t i = 0; i < report->budget.parts.count && i < 2 * report->options.top; i++) {
        const struct part *part = &report->budget.parts.items[i];
        const struct model_frame *frame = &model->frames.items[part->site.frame];
        json_object(json, NULL);
        json_string(json, "kind", kinds[part->kind]);
        json_unsigned(json, "time_ns", part->ns);
        model_json_string(json, "call", model, part->site.call);
        json_nonzero(json, "calls", part->site.sums.calls);
        json_nonzero(json, "page_faults", part->page_faults);
        model_json_place(json, model, site_function(model, &part->site), frame->file, frame->line);
        json_end(json);
    }
    json_end(json);
    json_nonzero(json, "unsampled_ns", report->budget.unsampled_ns);
    put_threads(report, json);
}
