#include <limits.h>

#include "export/arguments/range_flags.h"
#include "export/arguments/traces.h"
#include "export/base/output.h"
#include "export/base/progress.h"
#include "export/base/terminal.h"
#include "export/cli/commands.h"
#include "export/model/path_walk.h"
#include "export/report/json_report.h"
#include "export/report/text_report.h"
#include "preload/format/values.h"

static const uint64_t MAX_UNSCANNED_RISE_BYTES = 64 << 20;

struct request {
    struct report_options options;
    struct suppressions suppressions;
    struct range_request range;
    unsigned failing_kinds; /* a bit for each */
    unsigned named_kinds;   /* those of them that are not there only through `any` */
};

static bool add_failing_kinds(struct request *request, const char *names, struct error *error)
{
    struct span list = {names, strlen(names)}, item;
    unsigned kinds = 0;
    while (span_next_item(&list, &item)) {
        enum finding_kind kind = finding_kind_named(item.data, item.length);
        if (kind < FINDING_KINDS) {
            kinds |= 1u << kind;
            request->named_kinds |= 1u << kind;
        } else if (span_is(item, "any")) {
            kinds = ~0u;
        } else if (item.length) {
            return fail(error, "--fail-on takes " FINDING_CHOICES ", not '%.*s'", (int)item.length,
                        item.data);
        }
    }
    request->failing_kinds |= kinds;
    return kinds || fail(error, "--fail-on needs some of " FINDING_CHOICES);
}

static bool read_request(const struct arguments *arguments, struct request *request,
                         struct error *error)
{
    long top = REPORT_DEFAULT_TOP, pid = 0;
    if (!flag_number(arguments, "top", 0, INT_MAX, &top, error) ||
        !flag_number(arguments, "pid", 1, INT_MAX, &pid, error) ||
        !range_flags_read(arguments, &request->range, error))
        return false;
    request->range.range.pid = (int32_t)pid;
    request->options = (struct report_options){.top = top,
                                               .pid = (int32_t)pid,
                                               .stacks = flag_value(arguments, "stacks"),
                                               .all = flag_value(arguments, "all"),
                                               .suppressions = &request->suppressions};
    VEC_EACH (given, &arguments->flags) {
        if (strcmp(given->flag->name, "suppressions") == 0 &&
            !suppressions_read(&request->suppressions, given->value, error))
            return false;
        if (strcmp(given->flag->name, "fail-on") == 0 &&
            !add_failing_kinds(request, given->value, error))
            return false;
    }
    return true;
}

/* The counters are packed with the timeline, which is most of a trace. Only that has the path of a
 * short process, too. */
static bool load_for_findings(const char *path, int32_t pid, struct model *model,
                              struct error *error)
{
    if (!trace_load(path, PERFETTO_TOTALS, model, error))
        return false;
    bool lacks_path = pid && model->run.has_wakers && !path_to_end(model, pid).count;
    if (!findings_need_counters(model) && !lacks_path)
        return true;
    model_free(model);
    if (!trace_load(path, PERFETTO_EVERYTHING, model, error))
        return false;
    if (lacks_path)
        path_walk_range(model, pid, model->run.start_ns, model->run.end_ns);
    return true;
}

static bool load(const char *given, const char *capture, const struct request *request,
                 struct model *model, struct error *error)
{
    int32_t pid = request->options.pid;
    char *path = trace_path(given, error);
    bool loaded =
        path && (request->range.is_given ? range_load(path, request->range.range, model, error)
                                         : load_for_findings(path, pid, model, error));
    if (loaded && capture && !model_narrow_to_capture(model, capture)) {
        model_free(model);
        loaded = fail(error, "%s has no capture tagged '%s'", path, capture);
    }
    if (loaded && pid && !report_select_pid(model, pid)) {
        model_free(model);
        loaded = fail(error, "%s has no process with pid %d", path, pid);
    }
    free(path);
    return loaded;
}

/* Says why, if a kind that was asked for by name cannot be ruled out. */
static bool lacks_scan(const struct coverage *coverage, unsigned named_kinds)
{
    if (named_kinds >> FINDING_LEAK & 1 && !coverage_is_full(coverage)) {
        if (coverage->scanned)
            terminal_say("--fail-on leak cannot pass, since %s process%s not scanned: %s",
                         COUNT(coverage->passed_over),
                         coverage->passed_over == 1 ? " was" : "es were", coverage->reason);
        else
            terminal_say("--fail-on leak cannot pass, since the run was not scanned: %s",
                         coverage->reason);
        return true;
    }
    if (named_kinds >> FINDING_LEAK & 1 && coverage->unscanned)
        terminal_say("--fail-on leak leaves out %s process%s that could not be scanned: %s",
                     COUNT(coverage->unscanned), coverage->unscanned == 1 ? "" : "es",
                     coverage->reason);
    if (!(named_kinds >> FINDING_GROWTH & 1) || coverage->rise_bytes < MAX_UNSCANNED_RISE_BYTES)
        return false;
    const struct model_process *riser = &coverage->model->processes.items[coverage->riser];
    terminal_say(
        "--fail-on growth cannot pass, since %s (pid %d) rose by %s and was not scanned: %s",
        model_process_name(coverage->model, riser), riser->pid, BYTES(coverage->rise_bytes),
        scan_outcome_reason(riser->scan.outcome));
    return true;
}

/* A gate must not pass because the evidence was cut off. */
static int judge(const struct report *report, const struct request *request)
{
    unsigned failing_kinds = request->failing_kinds;
    fflush(stdout);
    const struct finding *unmatched = NULL;
    VEC_EACH (finding, &report->findings.list) {
        if (!finding_is_among(finding, failing_kinds))
            continue;
        if (!finding_is_unnamed_leak(finding) || !request->suppressions.rules.count) {
            terminal_say("failing on %s: %s", finding_kind_names[finding->kind], finding->message);
            return STATUS_CONDITION_MET;
        }
        unmatched = unmatched ? unmatched : finding;
    }
    bool is_named = request->named_kinds >> FINDING_LEAK & 1;
    if (unmatched)
        terminal_say("%s a leak that no suppression can be matched against: %s",
                     is_named ? "--fail-on leak cannot pass with" : "--fail-on any leaves out",
                     unmatched->message);
    if (unmatched && is_named)
        return STATUS_BAD_USE;
    if (failing_kinds && report->model->run.partial) {
        terminal_say("the trace is damaged, so --fail-on cannot pass it");
        return STATUS_BAD_USE;
    }
    return lacks_scan(&report->coverage, request->named_kinds) ? STATUS_BAD_USE : STATUS_DONE;
}

static int print_report(const struct arguments *arguments, struct request *request,
                        const struct model *model)
{
    struct report report;
    progress_show("looking for findings");
    suppressions_bind(&request->suppressions, model);
    report_build(&report, model, request->options);
    progress_end();
    output_make_stdout_private(); /* a report shows command lines */
    struct page page = page_for(stdout);
    if (flag_value(arguments, "json"))
        report_print_json(&report, stdout);
    else
        report_print_text(&report, &page);
    int status = judge(&report, request);
    report_free(&report);
    return status;
}

static int run_report(const struct arguments *arguments)
{
    struct error error;
    struct request request = {0};
    struct model model;
    bool ready =
        read_request(arguments, &request, &error) &&
        load(arguments->operands[0], flag_value(arguments, "capture"), &request, &model, &error);
    int status = ready ? print_report(arguments, &request, &model) : command_fail(&error);
    if (ready)
        model_free(&model);
    suppressions_free(&request.suppressions);
    return status;
}

static const struct flag flags[] = {
    {"json", 0, NULL, "Print JSON, for scripts."},
    {"top", 0, "N", "Rows in each ranking (5); 0 leaves only the findings and totals."},
    {"all", 0, NULL, "Also show the tables of trivial amounts."},
    {"pid", 0, "P", "Only this process."},
    {"capture", 0, "TAG", "Only what happened during the captures with this tag."},
    RANGE_FLAGS,
    {"stacks", 0, NULL, "Show the heaviest stack of each finding and call site."},
    {"suppressions", 0, "FILE", "Ignore stacks that match its leak:PATTERN or KIND:PATTERN lines."},
    {"fail-on", 0, "KIND,...", "Exit with 1 if there is a finding of such a kind, or of any."},
    {0},
};

const struct command command_report = {
    .name = "report",
    .operands = "[TRACE]",
    .purpose =
        "Names what to fix, then where the time went and where the memory is.\n"
        "TRACE defaults to the newest in the current folder. --fail-on takes\n" FINDING_CHOICES ".",
    .example = "libtrace report --fail-on leak,fd-leak --suppressions known.supp app.pftrace",
    .max_operands = 1,
    .flags = flags,
    .reads_traces = true,
    .run = run_report,
};
