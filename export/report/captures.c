/* The tags of the captures, and their spans. */
#include "export/base/numbers.h"
#include "export/base/units.h"
#include "export/model/model_json.h"
#include "export/model/range.h"
#include "export/report/sections.h"

void captures_print(const struct report *report, const struct page *page)
{
    const struct model *model = report->model;
    if (model->narrowed)
        return;
    size_t shown = report_list_rows(report, model->captures.count);
    struct table table = {0};
    table_add(&table, "from\tto\ttag");
    for (size_t i = 0; i < shown; i++) {
        const struct model_capture *capture = &model->captures.items[i];
        table_add(&table, "%s\t%s\t%s",
                  DURATION(time_between(model->run.start_ns, capture->start_ns)),
                  DURATION(time_between(model->run.start_ns, capture->end_ns)),
                  model_string(model, capture->tag));
    }
    if (shown < model->captures.count)
        table_add(&table, "\t\tand %s more", COUNT(model->captures.count - shown));
    table_print(&table, page, "Captures (report on one with --capture TAG)");
}

static void put_heap_point(struct json *json, const char *key, const struct model_run *run,
                           uint64_t time_ns)
{
    if (run->heap_to_ns)
        json_unsigned(json, key, run_age_ns(run, time_ns));
    else
        json_string(json, key, NULL);
}

void captures_put_json(const struct report *report, struct json *json)
{
    const struct model *model = report->model;
    model_json_string(json, "capture", model, model->narrowed ? model->narrowed->tag : 0);
    if (model_is_range(model)) {
        json_object(json, "range");
        json_unsigned(json, "from_ns", model->run.skipped_ns);
        json_unsigned(json, "to_ns",
                      model->run.skipped_ns + (model->run.end_ns - model->run.start_ns));
        put_heap_point(json, "heap_from_ns", &model->run, model->run.heap_from_ns);
        put_heap_point(json, "heap_to_ns", &model->run, model->run.heap_to_ns);
        json_end(json);
    } else {
        json_string(json, "range", NULL);
    }
    json_array(json, "captures");
    VEC_EACH (capture, &model->captures) {
        if (!capture->tag)
            continue;
        json_object(json, NULL);
        json_string(json, "tag", model_string(model, capture->tag));
        json_unsigned(json, "start_ns", capture->start_ns);
        json_unsigned(json, "end_ns", capture->end_ns);
        json_end(json);
    }
    json_end(json);
}
