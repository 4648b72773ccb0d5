/* The few lines that a traced run ends with. */
#pragma once

#include <stdio.h>

#include "export/analysis/findings.h"
#include "export/report/page.h"

enum { SUMMARY_LINES = 8 };

/* Writes at most SUMMARY_LINES lines that start with "libtrace: ": findings, totals, what was lost
 * or unseen, and `trace_path` unless it is NULL. Needs only the model's totals. */
void summary_write(const struct model *model, const struct findings *findings,
                   const char *trace_path, FILE *out);

/* The same, for lines that will be shown elsewhere than they are written. */
void summary_write_on(struct page page, const struct model *model, const struct findings *findings,
                      const char *trace_path);
