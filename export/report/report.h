/* What the text report and the JSON report both show. */
#pragma once

#include "export/analysis/coverage.h"
#include "export/analysis/findings.h"
#include "export/report/budget.h"
#include "export/report/covered.h"
#include "export/report/path_section.h"
#include "export/report/rollup.h"
#include "export/report/sites.h"

enum { REPORT_DEFAULT_TOP = 5 };

struct report_options {
    size_t top;  /* rows in each ranking */
    int32_t pid; /* 0 for all processes */
    bool stacks;
    bool all;                                /* the text has trivial tables too */
    const struct suppressions *suppressions; /* may be NULL */
};

struct report {
    const struct model *model;
    struct report_options options;
    struct findings findings;
    struct coverage coverage;
    struct rollup rollup;
    struct budget budget;
    struct critical_path path;
    struct sites sites[SOURCES];
    uint64_t suppressed_bytes; /* of what was live */
};

/* Drops the totals of all processes with another pid. Returns false if none has this one. */
bool report_select_pid(struct model *model, int32_t pid);

void report_build(struct report *report, const struct model *model, struct report_options options);
void report_free(struct report *report);

/* How many rows to show of a list that, unlike a ranking, is best read whole. */
static inline size_t report_list_rows(const struct report *report, size_t count)
{
    size_t limit = 4 * report->options.top;
    return count < limit ? count : limit;
}

/* What is neither heap nor the program's mappings: code, data, stacks and the like. */
static inline uint64_t scan_other_rss_bytes(const struct model_scan *scan)
{
    uint64_t parts = scan->rss_live_bytes + scan->rss_free_bytes + scan->rss_mapped_bytes;
    return scan->rss_bytes > parts ? scan->rss_bytes - parts : 0;
}

/* A group counts in the totals, but is not listed among the processes. */
static inline bool report_lists(const struct report *report, process_id process)
{
    return report_covers(report->model, report->options.pid, process) &&
           !report->model->processes.items[process].is_group;
}
