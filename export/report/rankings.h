/* The text report's tables of call sites, files, locks, threads and processes. */
#pragma once

#include "export/report/page.h"
#include "export/report/report.h"
#include "export/report/run_sums.h"

struct printer {
    struct report *report;
    const struct model *model;
    const struct page *page;
    struct run_sums run;
    struct table table;
};

void ranking_print(struct printer *printer, const struct measure *measure);
void sizes_print(struct printer *printer);
void resident_print(struct printer *printer);
void files_print(struct printer *printer);
void locks_print(struct printer *printer);
void blocked_print(struct printer *printer);
void processes_print(struct printer *printer);
