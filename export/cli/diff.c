#include "export/report/diff.h"

#include <limits.h>
#include <math.h>

#include "export/arguments/range_flags.h"
#include "export/arguments/traces.h"
#include "export/base/progress.h"
#include "export/base/terminal.h"
#include "export/cli/commands.h"

enum { DEFAULT_TOP = 10 };

static bool parse_percent(const char *text, double *percent, struct error *error)
{
    char *end;
    *percent = strtod(text, &end);
    const char *rest = end + strspn(end, " ");
    if (end == text || (*rest && strcmp(rest, "%") != 0) || !isfinite(*percent) || *percent < 0)
        return fail(error, "--fail-over takes a percentage, such as 10 or 2.5%%, not '%s'", text);
    return true;
}

static bool add_traces(struct diff *diff, char *const *paths, struct range_request request,
                       struct error *error)
{
    for (enum diff_side side = DIFF_BEFORE; side < DIFF_SIDES; side++) {
        struct model model;
        if (request.is_given ? !range_load(paths[side], request.range, &model, error)
                             : !trace_load(paths[side], PERFETTO_TOTALS, &model, error))
            return false;
        range_warn(&model);
        progress_show("comparing");
        diff_add_run(diff, side, &model);
        model_free(&model);
    }
    progress_end();
    return true;
}

static int judge(const struct diff *diff, double percent)
{
    fflush(stdout);
    if (diff->partial) {
        terminal_say("a trace is damaged, so --fail-over cannot judge them");
        return STATUS_BAD_USE;
    }
    char *excess = diff_excess(diff, percent);
    int status = excess ? STATUS_CONDITION_MET : STATUS_DONE;
    if (excess)
        terminal_say("failing on more than %g%%: %s", percent, excess);
    free(excess);
    return status;
}

static int run_diff(const struct arguments *arguments)
{
    struct error error;
    const char *limit = flag_value(arguments, "fail-over");
    double percent = 0;
    long top = DEFAULT_TOP;
    struct range_request range;
    if (!range_flags_read(arguments, &range, &error) ||
        !flag_number(arguments, "top", 0, INT_MAX, &top, &error) ||
        (limit && !parse_percent(limit, &percent, &error)))
        return command_fail(&error);

    struct diff diff;
    diff_init(&diff);
    int status =
        add_traces(&diff, arguments->operands, range, &error) ? STATUS_DONE : command_fail(&error);
    if (status == STATUS_DONE) {
        struct page page = page_for(stdout);
        if (flag_value(arguments, "json"))
            diff_print_json(&diff, top, stdout);
        else
            diff_print_text(&diff, top, &page);
        status = limit ? judge(&diff, percent) : STATUS_DONE;
    }
    diff_free(&diff);
    return status;
}

static const struct flag flags[] = {
    {"json", 0, NULL, "Print JSON, for scripts."},
    {"top", 0, "N", "Rows in each ranking (10)."},
    RANGE_FLAGS,
    {"fail-over", 0, "PERCENT", "Exit with 1 if a total grew by more than this."},
    {0},
};

const struct command command_diff = {
    .name = "diff",
    .operands = "BEFORE AFTER",
    .purpose = "Shows what grew and what shrank, by function, file and lock.\n"
               "The traces may be snapshots of one run, or runs of different builds.",
    .example = "libtrace diff --fail-over 10 main.pftrace branch.pftrace",
    .min_operands = 2,
    .max_operands = 2,
    .flags = flags,
    .reads_traces = true,
    .run = run_diff,
};
