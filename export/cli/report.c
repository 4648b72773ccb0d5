#include "export/base/progress.h"
#include "export/cli/commands.h"
#include "export/cli/traces.h"
#include "export/report/json_report.h"
#include "export/report/summary.h"

static int report(const struct arguments *arguments)
{
    struct error error;
    struct model model;
    if (!trace_load(arguments->operands[0], PERFETTO_TOTALS, &model, &error))
        return command_fail(&error);
    progress_end();
    if (flag_value(arguments, "json"))
        report_write_json(&model, stdout);
    else
        summary_write(&model, NULL, stdout);
    model_free(&model);
    return STATUS_DONE;
}

const struct command command_report = {
    .name = "report",
    .operands = "[TRACE]",
    .purpose = "Names what to fix, then the top call sites, files and locks.",
    .example = "libtrace report --json",
    .max_operands = 1,
    .flags = (const struct flag[]){{"json", 0, NULL, "Print JSON, for scripts."}, {0}},
    .run = report,
};
