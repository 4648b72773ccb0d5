/* The text report: first the answer, and then the tables that matter in this run. */
#include "export/report/text_report.h"

#include "export/analysis/base/analysis.h"
#include "export/base/units.h"
#include "export/report/finding_text.h"
#include "export/report/outline.h"
#include "export/report/sections.h"
#include "symbolize/base/memory.h"

/* More than these would push the time and the memory off the first screen. */
enum { FIRST_FINDINGS = 4 };

static void print_and_free(const struct printer *printer, char *line)
{
    if (line)
        page_item(printer->page, line);
    free(line);
}

static void print_scope(const struct model *model, const struct page *page)
{
    const struct model_run *run = &model->run;
    if (model_is_range(model))
        page_line(page, 0, TONE_PLAIN,
                  "Only from %.2f s to %.2f s. The heap, mappings, open descriptors and the "
                  "threads' times cannot be narrowed to that, and are left out.",
                  (double)run->skipped_ns / SECOND,
                  (double)(run->skipped_ns + (run->end_ns - run->start_ns)) / SECOND);
    else if (model->narrowed)
        page_line(page, 0, TONE_PLAIN,
                  "Only the captures tagged '%s':", model_string(model, model->narrowed->tag));
}

/* Moves the findings for the first screen to the front, and returns how many they are. */
static size_t pick_first_findings(struct report *report)
{
    struct finding *order = report->findings.list.items;
    size_t count = report->findings.list.count, first = 0;
    for (size_t i = 0; i < count && first < FIRST_FINDINGS; i++) {
        struct finding finding = order[i];
        if (finding_is_minor(report->model, &finding))
            continue;
        memmove(order + first + 1, order + first, (i - first) * sizeof *order);
        order[first++] = finding;
    }
    first = first ? first : 1;
    return report->options.top && count > first + 1 ? first : count;
}

static void print_first_findings(const struct report *report, const struct page *page, size_t shown)
{
    size_t count = report->findings.list.count;
    for (size_t i = 0; i < shown; i++)
        finding_print(report, page, &report->findings.list.items[i]);
    if (!count)
        page_line(page, 0, TONE_STRONG, "No findings.");
    else if (shown < count)
        page_line(page, 0, TONE_STRONG, "%s more findings follow below.", COUNT(count - shown));
}

static void print_later_findings(const struct report *report, const struct page *page, size_t first)
{
    if (first == report->findings.list.count)
        return;
    fputc('\n', page->out);
    page_line(page, 0, TONE_STRONG, "More findings");
    for (size_t i = first; i < report->findings.list.count; i++)
        finding_print(report, page, &report->findings.list.items[i]);
}

static void print_totals(const struct printer *printer)
{
    const struct report *report = printer->report;
    fputc('\n', printer->page->out);
    print_and_free(printer, budget_line(&report->budget));
    if (!model_is_range(printer->model))
        print_and_free(printer, run_sums_heap_line(&printer->run, &report->coverage));
    print_and_free(printer, run_sums_activity_line(&printer->run, &report->rollup));
    print_and_free(printer, run_losses_line(printer->model));
    print_and_free(printer, coverage_note(&report->coverage));
    VEC_EACH (note, &printer->model->notes)
        if (note->kind != NOTE_UNSEEN)
            print_and_free(printer, xstrdup(model_string(printer->model, note->message)));
    if (printer->model->run.partial)
        page_line(printer->page, 0, TONE_CAUTION, "This report is partial: its input was damaged.");
    if (report->suppressed_bytes)
        page_line(printer->page, 0, TONE_PLAIN, "suppressed: %s of what was live",
                  BYTES(report->suppressed_bytes));
}

static void print_section(struct printer *printer, const struct section *section)
{
    if (section->measure)
        ranking_print(printer, section->measure);
    else
        section->print(printer);
}

static void print_tables(struct printer *printer, size_t shown_findings)
{
    const struct report *report = printer->report;
    const struct page *page = printer->page;
    struct outline outline = outline_of(printer);
    programs_print(report, page);
    time_print(report, page);
    for (size_t i = 0; i < outline.leading; i++)
        print_section(printer, &outline.sections.items[i]);
    print_later_findings(report, page, shown_findings);
    blocked_print(printer);
    ranks_print(report, page);
    zones_print(report, page);
    captures_print(report, page);
    for (size_t i = outline.leading; i < outline.sections.count; i++)
        print_section(printer, &outline.sections.items[i]);
    processes_print(printer);
    if (outline.has_trivial) {
        fputc('\n', page->out);
        page_line(page, 0, TONE_FAINT, "Tables of trivial amounts are left out; --all shows them.");
    }
    VEC_FREE(&outline.sections);
}

void report_print_text(struct report *report, const struct page *page)
{
    struct printer printer = {report,
                              report->model,
                              page,
                              run_sums_of(report->model, report->options.pid),
                              {.model = report->model}};
    print_scope(report->model, page);
    size_t shown_findings = pick_first_findings(report);
    print_first_findings(report, page, shown_findings);
    print_totals(&printer);
    if (report->options.top)
        print_tables(&printer, shown_findings);
}
