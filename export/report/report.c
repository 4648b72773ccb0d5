#include "export/report/report.h"

#include "symbolize/base/memory.h"

bool report_select_pid(struct model *model, int32_t pid)
{
    process_id *kept = xcalloc(model->processes.count, sizeof *kept), last = 0;
    for (process_id id = 1; id < model->processes.count; id++)
        if (report_covers(model, pid, id))
            last = kept[id] = id;
    totals_remap(&model->totals, &(struct remapping){.ids[IS_PROCESS] = kept});
    bool is_hung = false; /* then it needs the other processes of its circle */
    VEC_EACH (call, &model->blocked)
        is_hung |=
            call->facts & BLOCKED_ON_PROCESS && kept[model->threads.items[call->thread].process];
    VEC_KEEP_IF(call, &model->blocked,
                kept[model->threads.items[call->thread].process] ||
                    (is_hung && call->facts & BLOCKED_ON_PROCESS));
    VEC_KEEP_IF(note, &model->notes, !note->process || kept[note->process]);
    free(kept);
    return last;
}

void report_build(struct report *report, const struct model *model, struct report_options options)
{
    *report = (struct report){.model = model, .options = options};
    findings_build(model, options.suppressions, &report->findings);
    report->coverage = coverage_of(model, options.pid);
    rollup_build(model, &report->rollup);
    struct program program;
    program_init(&program, model);
    for (enum source source = 0; source < SOURCES; source++) {
        report->sites[source] = sites_build(&program, options.suppressions, source, BY_LINE);
        report->suppressed_bytes += report->sites[source].suppressed_bytes;
    }
    report->budget = budget_of(&program, options.pid);
    report->path = critical_path_of(&program, options.pid);
    program_free(&program);
}

void report_free(struct report *report)
{
    findings_free(&report->findings);
    VEC_FREE(&report->budget.parts);
    critical_path_free(&report->path);
    rollup_free(&report->rollup);
    for (size_t i = 0; i < ARRAY_SIZE(report->sites); i++)
        VEC_FREE(&report->sites[i].list);
}
