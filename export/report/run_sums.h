/* The totals of a run as sentences, for the summary and the report. The caller frees each. */
#pragma once

#include "export/analysis/coverage.h"
#include "export/report/rollup.h"

struct run_sums {
    const struct model *model;
    struct model_process all; /* their sum */
    const struct model_process *first, *largest_rss;
    uint32_t heaps_seen, running;
};

/* Of the processes with a pid, or of all if it is 0. */
struct run_sums run_sums_of(const struct model *model, int32_t pid);

char *run_sums_heap_line(const struct run_sums *run, const struct coverage *coverage);
char *run_sums_activity_line(const struct run_sums *run, const struct rollup *rollup);
/* NULL if nothing was lost. */
char *run_losses_line(const struct model *model);

/* Such as "exit 1" or "killed by SIGSEGV (signal 11)". */
char *process_ending(const struct model_process *process);
