/* The few lines that a traced run ends with. */
#pragma once

#include <stdio.h>

#include "export/analysis/findings.h"

enum { SUMMARY_LINES = 8 };

/* Writes at most SUMMARY_LINES lines that start with "libtrace: ": findings, totals, what was lost
 * or unseen, and `trace_path` unless it is NULL. Needs only the model's totals. */
void summary_write(const struct model *model, const struct findings *findings,
                   const char *trace_path, FILE *out);
