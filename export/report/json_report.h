/* The report for scripts: `libtrace report --json`. Errors show in the stream's ferror. */
#pragma once

#include <stdio.h>

#include "export/report/report.h"

/* Reorders the report's sites. */
void report_print_json(struct report *report, FILE *out);

/* The same, with the default options. */
void report_write_json(const struct model *model, FILE *out);
