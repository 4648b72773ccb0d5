/* What stands in the place of findings, so that silence is never taken for health: that there are
 * none, or only small leaks, and where nobody looked for leaks. */
#pragma once

#include "export/base/json.h"
#include "export/report/page.h"
#include "export/report/report.h"

/* The first line, for a run that has no finding to put there. It starts in lower case. The caller
 * frees it. */
char *verdict_line(const struct coverage *coverage, const struct findings *findings);

/* The part of it that says where leaks were not checked, and what to do; or NULL. */
char *verdict_unchecked(const struct coverage *coverage);

/* A line for each program that has minor findings. */
void verdict_print_small_leaks(const struct report *report, const struct page *page);

void verdict_put_unchecked(const struct report *report, struct json *json);
