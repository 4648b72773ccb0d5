/* Sums a marked pass up by stack. */
#pragma once

#include "export/scan/pass.h"

/* Fills in all of `scanned` but its outcome. */
void results_collect(struct pass *pass, const struct recording_file *file,
                     const struct recorded_process *process, struct scanned *scanned);
