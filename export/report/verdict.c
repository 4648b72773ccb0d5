#include "export/report/verdict.h"

#include "export/analysis/base/analysis.h"
#include "export/base/units.h"
#include "symbolize/base/memory.h"

static const char *remedy_for(const struct model *model, const struct model_process *process)
{
    if (model->narrowed)
        return "see the report of the whole run";
    /* Before Linux 6.15, nobody may learn which signal it was. */
    if (process->scan.outcome == SCAN_KILLED && process->end == END_ABRUPT)
        return "try --leaks all if SIGTERM, SIGINT or SIGHUP ends it, or else `libtrace snapshot`";
    return scan_outcome_remedy(coverage_outcome(process));
}

static char *name_of(const struct model *model, const struct model_process *process)
{
    const char *name = model_string(model, model_program_name(process));
    return process->is_group ? xasprintf("%s (folded)", name)
                             : xasprintf("%s (pid %d)", name, process->pid);
}

char *verdict_unchecked(const struct coverage *coverage)
{
    if (!coverage->unscanned)
        return NULL;
    const struct model *model = coverage->model;
    const struct model_process *process = &model->processes.items[coverage->longest_unscanned];
    const char *remedy = remedy_for(model, process);
    uint32_t others = coverage->unscanned - 1;
    char more[64] = "";
    if (others)
        snprintf(more, sizeof more, " and %s other process%s", COUNT(others),
                 others == 1 ? "" : "es");
    char *name = name_of(model, process);
    return reconcat(name, "leaks were not checked in ", name, more, ": ",
                    coverage_reason(model, coverage_outcome(process)), remedy ? "; " : "",
                    remedy ? remedy : "", NULL);
}

static char *add_unparsed(char *line, const struct coverage *coverage)
{
    const struct model_process *most = &coverage->model->processes.items[coverage->most_unparsed];
    char *name = name_of(coverage->model, most);
    line =
        reconcat(line, line,
                 coverage->unscanned ? ". Nor were they in " : ", but leaks were not checked in ",
                 BYTES(coverage->unparsed_bytes), " of the heap of ", name,
                 most->scan.unparsed_bytes < coverage->unparsed_bytes ? " and others" : "",
                 ": the scan could tell no blocks apart there", NULL);
    free(name);
    return line;
}

static char *add_unseen_threads(char *line, const struct coverage *coverage)
{
    const struct model_process *process = &coverage->model->processes.items[coverage->least_seen];
    uint32_t count = process->attach.unseen_threads;
    char *name = name_of(coverage->model, process);
    line = reconcat(
        line, line,
        coverage_has_gaps(coverage) ? ". Nor were hangs in " : ", but hangs were not checked in ",
        COUNT(count), " thread", PLURAL(count), " of ", name,
        " that made no call since the attach; `gdb -p` shows each thread's stack", NULL);
    free(name);
    return line;
}

char *verdict_line(const struct coverage *coverage, const struct findings *findings)
{
    bool minor = false;
    VEC_EACH (finding, &findings->list)
        minor |= finding_is_minor(coverage->model, finding);
    char *unchecked = verdict_unchecked(coverage);
    const char *found = minor ? "only small leaks in code without source lines" : "no findings";
    char *line = unchecked ? reconcat(unchecked, found, ", but ", unchecked, NULL) : xstrdup(found);
    line = coverage->unparsed_bytes ? add_unparsed(line, coverage) : line;
    return coverage->least_seen ? add_unseen_threads(line, coverage) : line;
}

struct small_leaks {
    string_id program;
    const struct finding *largest;
    uint64_t bytes, count;
    bool estimated;
};

static int most_bytes_first(const void *left, const void *right)
{
    const struct small_leaks *a = left, *b = right;
    return a->bytes != b->bytes ? COMPARE(b->bytes, a->bytes) : COMPARE(a->largest, b->largest);
}

void verdict_print_small_leaks(const struct report *report, const struct page *page)
{
    const struct model *model = report->model;
    VEC(struct small_leaks) programs = {0};
    struct map places = {0};
    VEC_EACH (finding, &report->findings.list) {
        if (!finding_is_minor(model, finding))
            continue;
        string_id name = model_program_name(&model->processes.items[finding->process]);
        struct small_leaks *leaks = VEC_AT_KEY(
            &programs, &places, name, (struct small_leaks){.program = name, .largest = finding});
        if (finding->amount > leaks->largest->amount)
            leaks->largest = finding;
        leaks->bytes += finding->amount;
        leaks->count++;
        leaks->estimated |= finding->estimated;
    }
    VEC_SORT(&programs, most_bytes_first);
    if (programs.count) {
        fputc('\n', page->out);
        page_line(page, 0, TONE_STRONG,
                  "Small leaks in code without source lines (--all shows each)");
    }
    VEC_EACH (leaks, &programs)
        page_line(page, 2, TONE_PLAIN, "%s: %s%s in %s place%s, %s %s",
                  model_string(model, leaks->program), leaks->estimated ? "~" : "",
                  BYTES(leaks->bytes), COUNT(leaks->count), PLURAL(leaks->count),
                  leaks->count == 1 ? "from" : "the most from",
                  PLACE(model, leaks->largest->frame, 0));
    VEC_FREE(&programs);
    map_free(&places);
}

void verdict_put_unchecked(const struct report *report, struct json *json)
{
    const struct model *model = report->model;
    json_array(json, "unchecked");
    for (process_id id = 1; id < model->processes.count; id++) {
        const struct model_process *process = &model->processes.items[id];
        if (!report_covers(model, report->options.pid, id) ||
            !(model_lacks_scan(process) || process->members.unscanned))
            continue;
        json_object(json, NULL);
        json_string(json, "what", "leaks");
        json_nonzero(json, "pid", process->pid);
        json_nonzero(json, "process", process->is_group ? 0 : id);
        if (process->is_group) {
            json_string(json, "program", model_string(model, process->name));
            json_unsigned(json, "folded", process->members.unscanned);
        }
        json_string(json, "reason", coverage_reason(model, coverage_outcome(process)));
        json_end(json);
    }
    json_end(json);
}
