#include "export/report/finding_text.h"

#include <math.h>

#include "export/base/numbers.h"
#include "symbolize/base/memory.h"

enum { LABEL_COLUMNS = 12 };

/* The message has the two ends of the path. */
static void print_path(const struct model *model, const struct page *page,
                       const struct finding *finding)
{
    char **path = finding_path(model, finding), *line = NULL;
    if (countargv(path) > 2)
        for (char **name = path; *name; name++)
            line =
                reconcat(line, line ? line : "the whole path:", line ? " -> " : " ", *name, NULL);
    if (line)
        page_line(page, LABEL_COLUMNS, TONE_PLAIN, "%s", line);
    free(line);
    freeargv(path);
}

static bool shows_stacks(const struct report *report, const struct finding *finding)
{
    return report->options.stacks || finding_rule(finding)->shows_stacks;
}

/* A flag of this command that shows more of it, or NULL. The caller frees it. */
static char *closer_look(const struct report *report, const struct finding *finding)
{
    const struct model_run *run = &report->model->run;
    const char *span = finding_rule(finding)->span;
    if (span && !report->model->narrowed)
        return xasprintf(" `--from %.2f --to %.2f` shows %s.",
                         floor((double)time_between(run->start_ns, finding->start_ns) / 1e7) / 100,
                         ceil((double)time_between(run->start_ns, finding->end_ns) / 1e7) / 100,
                         span);
    return finding->stacks.count && !shows_stacks(report, finding)
               ? xstrdup(" `--stacks` shows callers.")
               : NULL;
}

void finding_print(const struct report *report, const struct page *page,
                   const struct finding *finding)
{
    const struct rule *rule = finding_rule(finding);
    page_put(page, rule->is_caveat ? TONE_CAUTION : TONE_ALARM, rule->label);
    fprintf(page->out, "%*s", LABEL_COLUMNS - (int)strlen(rule->label), "");
    char *line = concat(finding->message, page_sparkline(page, &finding->trend).text, NULL);
    page_wrap(page, LABEL_COLUMNS, TONE_PLAIN, line);
    free(line);
    print_path(report->model, page, finding);
    if (shows_stacks(report, finding))
        VEC_EACH (stack, &finding->stacks) {
            page_line(page, LABEL_COLUMNS, TONE_PLAIN,
                      "%s:", stack->caption ? stack->caption : "from");
            page_stack(page, LABEL_COLUMNS + 2, report->model, stack->stack);
        }
    char *look = closer_look(report, finding);
    page_line(page, LABEL_COLUMNS, TONE_FAINT, "%s%s", finding_advice(finding), look ? look : "");
    free(look);
}
