/* A tree's processes, summed by program. */
#include "export/report/sections.h"
#include "symbolize/base/memory.h"

enum { MANY_PROCESSES = 4 };

typedef VEC(struct model_process) program_list;

static int most_cpu_first(const void *left, const void *right)
{
    const struct model_process *a = left, *b = right;
    return a->cpu_ns != b->cpu_ns ? COMPARE(b->cpu_ns, a->cpu_ns) : COMPARE(a->name, b->name);
}

static program_list sum_programs(const struct report *report, uint64_t *folded)
{
    const struct model *model = report->model;
    program_list programs = {0};
    struct map places = {0};
    *folded = 0;
    for (process_id id = 1; id < model->processes.count; id++) {
        const struct model_process *process = &model->processes.items[id];
        if (!report_covers(model, report->options.pid, id) ||
            (process->is_group && !process->members.count))
            continue;
        string_id name = model_program_name(process);
        model_process_add(
            VEC_AT_KEY(&programs, &places, name, (struct model_process){.name = name}), process);
        *folded += process->members.count;
    }
    VEC_SORT(&programs, most_cpu_first);
    map_free(&places);
    return programs;
}

void programs_print(const struct report *report, const struct page *page)
{
    uint64_t folded, processes = 0;
    program_list programs = sum_programs(report, &folded);
    VEC_EACH (program, &programs)
        processes += program->members.count - program->members.execs;
    struct table table = {0};
    size_t shown = processes < MANY_PROCESSES ? 0 : programs.count;
    shown = shown < report->options.top ? shown : report->options.top;
    table_add(&table, "CPU\ttime\truns\tpeak RSS\tprogram");
    for (size_t i = 0; i < shown; i++) {
        const struct model_process *program = &programs.items[i];
        table_add(&table, "%s\t%s\t%s\t%s\t%s", DURATION(program->cpu_ns),
                  DURATION(program->members.duration_ns), COUNT(program->members.count),
                  program->peak_rss_bytes ? BYTES(program->peak_rss_bytes) : "?",
                  model_string(report->model, program->name));
    }
    if (shown && shown < programs.count)
        table_add(&table, "\t\t\t\tand %s more", COUNT(programs.count - shown));
    table_print(&table, page, "Programs");
    VEC_FREE(&programs);
}

void programs_put_json(const struct report *report, struct json *json)
{
    uint64_t folded;
    program_list programs = sum_programs(report, &folded);
    json_unsigned(json, "folded_processes", folded);
    const struct model *model = report->model;
    uint64_t *critical_ns = xcalloc(model->strings.count, sizeof *critical_ns); /* by name */
    for (process_id id = 1; id < model->processes.count; id++)
        if (report_covers(model, report->options.pid, id))
            critical_ns[model_program_name(&model->processes.items[id])] +=
                report->path.process_ns[id];
    json_array(json, "programs");
    VEC_EACH (program, &programs) {
        json_object(json, NULL);
        json_string(json, "name", model_string(report->model, program->name));
        json_unsigned(json, "count", program->members.count);
        json_unsigned(json, "cpu_ns", program->cpu_ns);
        json_unsigned(json, "duration_ns", program->members.duration_ns);
        json_unsigned(json, "peak_rss_bytes", program->peak_rss_bytes);
        json_unsigned(json, "critical_ns", critical_ns[program->name]);
        json_end(json);
    }
    json_end(json);
    free(critical_ns);
    VEC_FREE(&programs);
}
