/* The report for people: `libtrace report`. */
#pragma once

#include "export/report/page.h"
#include "export/report/report.h"

/* Reorders the report's sites. Errors show in the stream's ferror. */
void report_print_text(struct report *report, const struct page *page);
