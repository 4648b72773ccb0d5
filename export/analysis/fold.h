/* Keeps the trace of a huge tree small enough for Perfetto. */
#pragma once

#include "export/model/model.h"

/* Perfetto's web page takes about 130 KB for each process, and has 4 GB. */
enum { MAX_UNFOLDED_PROCESSES = 10000, KEPT_FOR_EACH_REASON = 300 };

/* In a larger tree, keeps the processes that matter, and folds the rest by program. */
void model_fold_processes(struct model *model);
