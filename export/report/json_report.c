#include "export/report/json_report.h"

#include "export/analysis/base/analysis.h"
#include "export/base/numbers.h"
#include "export/model/model_json.h"
#include "export/report/sections.h"
#include "export/report/verdict.h"
#include "symbolize/base/memory.h"

/* Changes only when a key goes or changes its meaning. */
enum { SCHEMA = 1 };

static void put_frame_members(struct json *json, const struct model *model, frame_id id)
{
    const struct model_frame *frame = &model->frames.items[id];
    model_json_place(json, model, frame->function, frame->file, frame->line);
}

static void put_reach(struct json *json, const struct model *model, const struct finding *finding)
{
    if (finding->reach == REACH_UNKNOWN)
        json_string(json, "unreachable", NULL);
    else
        json_bool(json, "unreachable", finding->reach == REACH_LOST);
    char **path = finding_path(model, finding);
    if (!path) {
        json_string(json, "retained_by", NULL);
        return;
    }
    json_array(json, "retained_by");
    for (char **name = path; *name; name++)
        json_string(json, NULL, *name);
    json_end(json);
    freeargv(path);
}

static void put_finding(struct json *json, const struct model *model, const struct finding *finding)
{
    const struct rule *rule = finding_rule(finding);
    json_object(json, NULL);
    json_string(json, "kind", finding_kind_names[finding->kind]);
    json_string(json, "message", finding->message);
    json_nonzero(json, "process", finding->process);
    json_bool(json, "estimated", finding->estimated);
    put_frame_members(json, model, finding->frame);
    if (rule->unit)
        json_unsigned(json, rule->unit, finding->amount);
    put_reach(json, model, finding);
    path_part_put_json(model, finding->waited_for.ns ? &finding->waited_for : NULL, json,
                       "waited_for");
    if (finding->kind == FINDING_GROWTH)
        json_unsigned(json, "since_ns", run_age_ns(&model->run, finding->since_ns));
    if (finding->trend.count) {
        json_array(json, "history");
        for (uint32_t i = 0; i < finding->trend.count; i++)
            json_unsigned(json, NULL, whole(finding->trend.values[i]));
        json_end(json);
    }
    json_array(json, "stacks");
    VEC_EACH (stack, &finding->stacks)
        model_json_stack(json, NULL, model, stack->stack);
    json_end(json);
    json_end(json);
}

static void put_neighbour(struct json *json, const char *key, const struct model *model,
                          struct neighbour neighbour)
{
    if (!neighbour.function) {
        json_string(json, key, NULL);
        return;
    }
    json_object(json, key);
    model_json_string(json, "function", model, neighbour.function);
    json_unsigned(json, "time_ns", neighbour.time_ns);
    json_end(json);
}

static void put_site(struct json *json, const struct model *model, const struct site *site,
                     enum source source)
{
    json_object(json, NULL);
    const struct model_frame *frame = &model->frames.items[site->frame];
    model_json_place(json, model, site_function(model, site), frame->file, frame->line);
    for (const struct amount *amount = sources[source].amounts; amount->key; amount++)
        json_unsigned(json, amount->key, amount_of(&site->sums, amount));
    if (source_is_heap(source)) {
        json_bool(json, "estimated", site->sums.estimated);
    } else if (source_is_calls(source)) {
        model_json_string(json, "call", model, site->call);
        model_json_string(json, "object", model, site->object);
    } else if (source == SOURCE_CPU) {
        put_neighbour(json, "inside", model, site->inside);
        put_neighbour(json, "caller", model, site->caller);
    }
    model_json_stack(json, "stack", model, site->stack);
    json_end(json);
}

static void put_top_sites(struct json *json, struct report *report)
{
    json_object(json, "top");
    json->line_depth++;
    MEASURES_EACH (measure, ranking) {
        struct sites *sites = &report->sites[measure->source];
        size_t count = sites_rank(sites, &measure->weight, report->options.top);
        json_array(json, measure->ranking.name);
        for (size_t i = 0; i < count; i++)
            put_site(json, report->model, &sites->list.items[i], measure->source);
        json_end(json);
    }
    json->line_depth--;
    json_end(json);
    json_unsigned(json, "suppressed_bytes", report->suppressed_bytes);
}

static void put_ending(struct json *json, const struct model_process *process)
{
    json_string(json, "end", process_end_names[process->end]);
    if (process->end == END_EXIT)
        json_signed(json, "status", process->end_code);
    else if (process->end == END_SIGNAL)
        json_signed(json, "signal", process->end_code);
}

static void put_scan_members(struct json *json, const struct model_scan *scan)
{
    if (scan->outcome != SCAN_DONE) {
        json_string(json, "unreachable_bytes", NULL);
        json_string(json, "unreachable_blocks", NULL);
        json_string(json, "unparsed_bytes", NULL);
        json_string(json, "allocator_free_bytes", NULL);
        json_string(json, "not_scanned", scan_outcome_reason(scan->outcome));
        json_string(json, "rss", NULL);
        return;
    }
    json_unsigned(json, "unreachable_bytes", scan->unreachable_bytes);
    if (scan->is_counted)
        json_unsigned(json, "unreachable_blocks", scan->unreachable_blocks);
    else
        json_string(json, "unreachable_blocks", NULL);
    json_unsigned(json, "unparsed_bytes", scan->unparsed_bytes);
    json_unsigned(json, "allocator_free_bytes", scan->allocator_free_bytes);
    json_string(json, "not_scanned", NULL);
    json_object(json, "rss");
    json_unsigned(json, "bytes", scan->rss_bytes);
    json_unsigned(json, "live_bytes", scan->rss_live_bytes);
    json_unsigned(json, "free_bytes", scan->rss_free_bytes);
    json_unsigned(json, "mapped_bytes", scan->rss_mapped_bytes);
    json_unsigned(json, "other_bytes", scan_other_rss_bytes(scan));
    json_end(json);
}

static void put_heap(struct json *json, const struct model_process *process)
{
    const struct model_heap *heap = &process->heap;
    json_object(json, "heap");
    json_unsigned(json, "allocations", heap->allocations);
    json_unsigned(json, "allocated_bytes", heap->allocated_bytes);
    json_unsigned(json, "peak_bytes", heap->peak_bytes);
    json_unsigned(json, "leaked_bytes", heap->leaked_bytes);
    put_scan_members(json, &process->scan);
    if (process->attach.was_scanned)
        json_unsigned(json, "unreachable_before_bytes", process->attach.unreachable_bytes);
    else
        json_string(json, "unreachable_before_bytes", NULL);
    json_bool(json, "estimated", heap->estimated);
    json_bool(json, "unseen", heap->unseen);
    json_end(json);
}

static void put_io_members(struct json *json, const struct amounts *io)
{
    json_unsigned(json, "opens", io->opens);
    json_unsigned(json, "reads", io->reads);
    json_unsigned(json, "read_bytes", io->read_bytes);
    json_unsigned(json, "writes", io->writes);
    json_unsigned(json, "written_bytes", io->written_bytes);
    json_unsigned(json, "syncs", io->syncs);
    json_unsigned(json, "calls", io->calls);
    json_unsigned(json, "errors", io->errors);
    json_unsigned(json, "time_ns", io->time_ns);
    json_unsigned(json, "still_open", io->live);
}

static void put_process(struct json *json, const struct model *model, process_id id,
                        const struct process_rollup *sums, uint64_t critical_ns)
{
    const struct model_process *process = &model->processes.items[id];
    json_object(json, NULL);
    json_unsigned(json, "id", id);
    json_signed(json, "pid", process->pid);
    json_string(json, "name", model_string(model, process->name));
    model_json_string(json, "command", model, process->command_line);
    model_json_string(json, "title", model, process->title);
    json_nonzero(json, "parent", process->parent);
    json_signed(json, "timeline_pid", process->timeline_pid);
    if (process->rank >= 0)
        json_signed(json, "rank", process->rank);
    model_json_string(json, "host", model, process->host);
    json_bool(json, "traced", process->traced);
    put_ending(json, process);
    json_unsigned(json, "start_ns", process->start_ns);
    json_unsigned(json, "duration_ns", time_between(process->start_ns, process->end_ns));
    json_unsigned(json, "cpu_ns", process->cpu_ns);
    json_unsigned(json, "critical_ns", critical_ns);
    json_unsigned(json, "peak_rss_bytes", process->peak_rss_bytes);
    json_unsigned(json, "threads", sums->threads);
    time_put_json(json, &process->time);
    put_heap(json, process);
    struct process_rollup own = *sums;
    for (enum source source = 0; source < SOURCES; source++)
        amounts_add(&own.of[source], &sums->shared[source]);
    json_object(json, "io");
    put_io_members(json, &own.of[SOURCE_IO]);
    json_end(json);
    json_unsigned(json, "lock_wait_ns", own.of[SOURCE_LOCKS].time_ns);
    json_unsigned(json, "other_wait_ns", own.of[SOURCE_WAITS].time_ns);
    json_end(json);
}

static void put_rollups(struct json *json, const struct report *report)
{
    const struct model *model = report->model;
    const struct rollup *rollup = &report->rollup;
    json_array(json, "processes");
    for (process_id id = 1; id < model->processes.count; id++)
        if (report_lists(report, id))
            put_process(json, model, id, &rollup->processes[id], report->path.process_ns[id]);
    json_end(json);
    programs_put_json(report, json);

    json_array(json, "files");
    VEC_EACH (file, &rollup->objects[BY_FILE]) {
        json_object(json, NULL);
        model_json_string(json, "path", model, file->name);
        put_io_members(json, &file->sums);
        json_end(json);
    }
    json_end(json);

    json_array(json, "locks");
    VEC_EACH (lock, &rollup->objects[BY_LOCK]) {
        json_object(json, NULL);
        model_json_string(json, "lock", model, lock->name);
        json_unsigned(json, "contended", lock->sums.calls);
        json_unsigned(json, "wait_ns", lock->sums.time_ns);
        json_unsigned(json, "max_wait_ns", lock->sums.max_ns);
        json_end(json);
    }
    json_end(json);
}

static void put_blocked(struct json *json, const struct model *model)
{
    json_array(json, "blocked");
    for (size_t i = 0; i < model->blocked.count; i++) {
        const struct model_blocked *call = &model->blocked.items[i];
        const struct model_thread *thread = &model->threads.items[call->thread];
        json_object(json, NULL);
        json_nonzero(json, "process", thread->process);
        json_signed(json, "tid", thread->tid);
        model_json_string(json, "thread", model, thread->name);
        model_json_string(json, "call", model, call->name);
        json_string(json, "category", category_name(call->category));
        model_json_string(json, "object", model, call->object);
        json_unsigned(json, "wait_ns",
                      time_between(call->start_ns, model->processes.items[thread->process].end_ns));
        model_json_stack(json, "stack", model, call->stack);
        json_nonzero(json, "holder", model->threads.items[call->holder].tid);
        model_json_stack(json, "holder_stack", model, call->holder_stack);
        json_end(json);
    }
    json_end(json);
}

static void put_note(struct json *json, enum note_kind kind, const char *message,
                     process_id process)
{
    static const char *const kinds[] = {[NOTE_UNSEEN] = "unseen",
                                        [NOTE_LIMIT] = "limit",
                                        [NOTE_SYMBOLS] = "symbols",
                                        [NOTE_DAMAGE] = "damage"};
    json_object(json, NULL);
    json_string(json, "kind", kinds[kind]);
    json_string(json, "message", message);
    json_nonzero(json, "process", process);
    json_end(json);
}

static void put_notes(struct json *json, const struct report *report)
{
    json_array(json, "notes");
    VEC_EACH (note, &report->model->notes)
        put_note(json, note->kind, model_string(report->model, note->message), note->process);
    char *unscanned = coverage_note(&report->coverage);
    if (unscanned)
        put_note(json, NOTE_LIMIT, unscanned, report->coverage.riser);
    free(unscanned);
    json_end(json);
}

void report_print_json(struct report *report, FILE *out)
{
    const struct model *model = report->model;
    struct json json = {.out = out, .line_depth = 2};
    json_object(&json, NULL);
    json_unsigned(&json, "schema", SCHEMA);
    json_bool(&json, "partial", model->run.partial);
    json_bool(&json, "attached", model->run.attached);
    json_unsigned(&json, "duration_ns", time_between(model->run.start_ns, model->run.end_ns));
    json_string(&json, "settings", model_string(model, model->run.settings));
    json_array(&json, "findings");
    VEC_EACH (finding, &report->findings.list)
        put_finding(&json, model, finding);
    json_end(&json);
    verdict_put_unchecked(report, &json);
    budget_put_json(report, &json);
    critical_path_put_json(&report->path, &json, report->options.top);
    put_rollups(&json, report);
    put_top_sites(&json, report);
    ranks_put_json(report, &json);
    zones_put_json(report, &json);
    captures_put_json(report, &json);
    put_blocked(&json, model);
    put_notes(&json, report);
    json_object(&json, "lost");
    json_unsigned(&json, "timeline_events", model->run.lost_events);
    json_unsigned(&json, "stacks", model->run.lost_stacks);
    json_finish(&json);
}

void report_write_json(const struct model *model, FILE *out)
{
    struct report report;
    report_build(&report, model, (struct report_options){.top = REPORT_DEFAULT_TOP});
    report_print_json(&report, out);
    report_free(&report);
}
