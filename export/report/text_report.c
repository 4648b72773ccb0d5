/* The text report: first the answer, and then the tables that matter in this run. */
#include "export/report/text_report.h"

#include <ctype.h>

#include "export/analysis/base/analysis.h"
#include "export/base/units.h"
#include "export/report/finding_text.h"
#include "export/report/nameless.h"
#include "export/report/outline.h"
#include "export/report/sections.h"
#include "export/report/verdict.h"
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
        page_line(
            page, 0, TONE_PLAIN,
            "Only from %.2f s to %.2f s. The heap's totals, mappings, open descriptors and the "
            "threads' times cannot be narrowed to that, and are left out.",
            (double)run->skipped_ns / SECOND,
            (double)(run->skipped_ns + (run->end_ns - run->start_ns)) / SECOND);
    else if (model->narrowed)
        page_line(page, 0, TONE_PLAIN,
                  "Only the captures tagged '%s':", model_string(model, model->narrowed->tag));
    if (run->heap_to_ns)
        page_line(page, 0, TONE_PLAIN,
                  "The heap is compared at %.2f s and %.2f s, the nearest points of its history.",
                  (double)run_age_ns(run, run->heap_from_ns) / SECOND,
                  (double)run_age_ns(run, run->heap_to_ns) / SECOND);
}

/* The findings that are printed in full. Minor ones come last, if at all. */
struct listing {
    VEC(const struct finding *) findings;
    size_t first; /* how many are for the first screen */
    bool sums_minor;
};

static struct listing list_findings(const struct report *report)
{
    struct listing listing = {.sums_minor = !report->options.all && !report->options.stacks};
    VEC_EACH (finding, &report->findings.list)
        if (!finding_is_minor(report->model, finding))
            VEC_PUSH(&listing.findings, finding);
    size_t major = listing.findings.count;
    listing.first = report->options.top && major > FIRST_FINDINGS + 1 ? FIRST_FINDINGS : major;
    VEC_EACH (finding, &report->findings.list)
        if (!listing.sums_minor && finding_is_minor(report->model, finding))
            VEC_PUSH(&listing.findings, finding);
    return listing;
}

static void print_first_findings(const struct report *report, const struct page *page,
                                 const struct listing *listing)
{
    for (size_t i = 0; i < listing->first; i++)
        finding_print(report, page, listing->findings.items[i]);
    size_t later = listing->findings.count - listing->first;
    if (listing->first && later)
        page_line(page, 0, TONE_STRONG, "%s more finding%s below.", COUNT(later),
                  later == 1 ? " follows" : "s follow");
    if (listing->first)
        return;
    char *verdict = verdict_line(&report->coverage, &report->findings);
    page_line(page, 0, coverage_has_gaps(&report->coverage) ? TONE_CAUTION : TONE_STRONG, "%c%s.",
              toupper((unsigned char)*verdict), verdict + 1);
    free(verdict);
}

static void print_later_findings(const struct report *report, const struct page *page,
                                 const struct listing *listing)
{
    if (listing->first < listing->findings.count) {
        fputc('\n', page->out);
        page_line(page, 0, TONE_STRONG, listing->first ? "More findings" : "Small leaks");
    }
    for (size_t i = listing->first; i < listing->findings.count; i++)
        finding_print(report, page, listing->findings.items[i]);
    if (listing->sums_minor)
        verdict_print_small_leaks(report, page);
}

static void print_totals(const struct printer *printer, const struct listing *listing)
{
    const struct report *report = printer->report;
    fputc('\n', printer->page->out);
    print_and_free(printer, budget_line(&report->budget));
    if (!model_is_range(printer->model))
        print_and_free(printer, run_sums_heap_line(&printer->run, &report->coverage));
    print_and_free(printer, run_sums_activity_line(&printer->run, &report->rollup));
    if (listing->first && !printer->model->narrowed)
        print_and_free(printer, verdict_unchecked(&report->coverage));
    print_and_free(printer, run_losses_line(printer->model));
    print_and_free(printer, coverage_note(&report->coverage));
    VEC_EACH (note, &printer->model->notes)
        if (note->kind != NOTE_UNSEEN)
            print_and_free(printer, xstrdup(model_string(printer->model, note->message)));
    struct sites *cpu = &printer->report->sites[SOURCE_CPU];
    struct amount time = {.offset = offsetof(struct amounts, time_ns)};
    size_t cpu_rows = sites_rank(cpu, &time, report->options.top);
    print_and_free(printer,
                   nameless_advice(&report->findings, &report->budget, cpu->list.items, cpu_rows));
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

static void print_tables(struct printer *printer, const struct listing *listing)
{
    const struct report *report = printer->report;
    const struct page *page = printer->page;
    struct outline outline = outline_of(printer);
    if (path_matters(report->model, report->path.path) || model_is_range(report->model) ||
        report->options.all)
        critical_path_print(&report->path, page, report->options.top, report->options.stacks);
    programs_print(report, page);
    time_print(report, page);
    for (size_t i = 0; i < outline.leading; i++)
        print_section(printer, &outline.sections.items[i]);
    print_later_findings(report, page, listing);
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
    struct listing listing = list_findings(report);
    print_first_findings(report, page, &listing);
    print_totals(&printer, &listing);
    if (report->options.top)
        print_tables(&printer, &listing);
    else
        print_later_findings(report, page, &listing);
    VEC_FREE(&listing.findings);
}
