#include "export/report/report.h"

#include "symbolize/base/memory.h"

#define KEEP_IF(row, vec, condition)           \
    do {                                       \
        size_t kept = 0;                       \
        VEC_EACH (row, vec)                    \
            if (condition)                     \
                (vec)->items[kept++] = *(row); \
        (vec)->count = kept;                   \
    } while (0)

static void select_totals(struct model *model, int32_t pid)
{
    KEEP_IF(site, &model->heap_sites, report_covers(model, pid, site->process));
    KEEP_IF(total, &model->call_totals, report_covers(model, pid, total->process));
}

bool report_select_pid(struct model *model, int32_t pid)
{
    select_totals(model, pid);
    KEEP_IF(call, &model->blocked,
            report_covers(model, pid, model->threads.items[call->thread].process));
    KEEP_IF(note, &model->notes, !note->process || report_covers(model, pid, note->process));
    for (process_id id = 1; id < model->processes.count; id++)
        if (report_covers(model, pid, id))
            return true;
    return false;
}

void report_build(struct report *report, const struct model *model, struct report_options options)
{
    *report = (struct report){.model = model, .options = options};
    findings_build(model, options.suppressions, &report->findings);
    rollup_build(model, &report->rollup);
    struct program program;
    program_init(&program, model);
    for (enum category category = 0; category < ARRAY_SIZE(report->sites); category++)
        report->sites[category] = sites_build(&program, options.suppressions, category, BY_LINE);
    program_free(&program);
}

void report_free(struct report *report)
{
    findings_free(&report->findings);
    rollup_free(&report->rollup);
    for (size_t i = 0; i < ARRAY_SIZE(report->sites); i++)
        VEC_FREE(&report->sites[i].list);
}
