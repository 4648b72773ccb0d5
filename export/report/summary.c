#include "export/report/summary.h"

#include "export/base/units.h"
#include "export/report/budget.h"
#include "export/report/nameless.h"
#include "export/report/page.h"
#include "export/report/path_section.h"
#include "export/report/run_sums.h"
#include "export/report/verdict.h"
#include "symbolize/base/memory.h"

enum { TOTALS_LINES = 2, MIN_FINDING_LINES = 2 };

typedef VEC(char *) line_list;

static void say(const struct page *page, char *line)
{
    fputs("libtrace: ", page->out);
    page_put(page, TONE_PLAIN, line);
    fputc('\n', page->out);
    free(line);
}

/* The line "time:", and the line "path:" if the run has one. If they or the findings lack names, a
 * caveat says how to get those. */
static line_list list_times(const struct model *model, const struct findings *findings,
                            line_list *caveats)
{
    struct program program;
    program_init(&program, model);
    struct budget budget = budget_of(&program, 0);
    struct critical_path path = critical_path_of(&program, 0);
    line_list lines = {0};
    char *path_line = critical_path_line(&path);
    if (budget.parts.count)
        VEC_PUSH(&lines, budget_line(&budget));
    if (path_line)
        VEC_PUSH(&lines, path_line);
    char *advice = nameless_advice(findings, &budget, NULL, 0);
    if (advice)
        VEC_PUSH(caveats, advice);
    critical_path_free(&path);
    VEC_FREE(&budget.parts);
    program_free(&program);
    return lines;
}

static void say_finding(const struct page *page, const struct finding *finding)
{
    fputs("libtrace: ", page->out);
    page_put(page, TONE_ALARM, finding_rule(finding)->label);
    fputs("  ", page->out);
    page_put(page, TONE_PLAIN, finding->message);
    fprintf(page->out, "%s\n", page_sparkline(page, &finding->trend).text);
}

/* The most important first. */
static line_list list_caveats(const struct model *model, const struct coverage *coverage)
{
    static const enum note_kind order[] = {NOTE_DAMAGE, NOTE_UNSEEN, NOTE_LIMIT, NOTE_SYMBOLS};
    line_list lines = {0};
    for (size_t i = 0; i < ARRAY_SIZE(order); i++) {
        char *losses = order[i] == NOTE_LIMIT ? run_losses_line(model) : NULL;
        if (losses)
            VEC_PUSH(&lines, losses);
        char *unscanned = order[i] == NOTE_LIMIT ? coverage_note(coverage) : NULL;
        if (unscanned)
            VEC_PUSH(&lines, unscanned);
        VEC_EACH (note, &model->notes)
            if (note->kind == order[i])
                VEC_PUSH(&lines, concat(note->kind == NOTE_UNSEEN ? "unseen: " : "",
                                        model_string(model, note->message), NULL));
    }
    return lines;
}

/* Caveats have lines of their own. */
static bool is_shown(const struct model *model, const struct finding *finding)
{
    return !finding_rule(finding)->is_caveat && !finding_is_minor(model, finding);
}

static size_t least(size_t a, size_t b)
{
    return a < b ? a : b;
}

void summary_write(const struct model *model, const struct findings *findings,
                   const char *trace_path, FILE *out)
{
    summary_write_on(page_for(out), model, findings, trace_path);
}

void summary_write_on(struct page page, const struct model *model, const struct findings *findings,
                      const char *trace_path)
{
    size_t faults = 0;
    VEC_EACH (finding, &findings->list)
        faults += is_shown(model, finding);
    struct coverage coverage = coverage_of(model, 0);
    line_list caveats = list_caveats(model, &coverage);
    bool has_verdict = !faults && coverage_has_gaps(&coverage);
    if (has_verdict)
        say(&page, verdict_line(&coverage, findings));
    line_list times = list_times(model, findings, &caveats);
    size_t room = SUMMARY_LINES - times.count - TOTALS_LINES - 1 - has_verdict;
    size_t shown_caveats = least(caveats.count, room - least(faults, MIN_FINDING_LINES));
    size_t shown_faults = least(faults, room - shown_caveats);

    size_t said = 0;
    VEC_EACH (finding, &findings->list)
        if (is_shown(model, finding) && said++ < shown_faults)
            say_finding(&page, finding);
    struct run_sums run = run_sums_of(model, 0);
    struct rollup rollup;
    rollup_build(model, &rollup);
    VEC_EACH (line, &times)
        say(&page, *line);
    say(&page, run_sums_heap_line(&run, &coverage));
    say(&page, run_sums_activity_line(&run, &rollup));
    for (size_t i = 0; i < caveats.count; i++)
        if (i < shown_caveats)
            say(&page, caveats.items[i]);
        else
            free(caveats.items[i]);

    size_t more = faults - shown_faults + caveats.count - shown_caveats;
    if (trace_path && more)
        say(&page, xasprintf("%s more in `libtrace report`; trace: %s", COUNT(more), trace_path));
    else if (trace_path)
        say(&page, concat("trace: ", trace_path, NULL));
    else if (more)
        say(&page, xasprintf("and %s more", COUNT(more)));
    rollup_free(&rollup);
    VEC_FREE(&caveats);
    VEC_FREE(&times);
}
