/* Builds the model from a recording. One conversion serves exit, crash, snapshot and recovery. */
#pragma once

#include "export/model/model.h"
#include "export/modules/code.h"
#include "export/recording/scans.h"

/* Fills a model fresh from model_init with whatever can be read; damage sets `run.partial`. With
 * `tree_ended`, a process whose end nobody saw ended abruptly; without, it is still running.
 * `scans` may be NULL. */
void recording_read(struct recording_file *file, struct code *code, const struct scans *scans,
                    bool tree_ended, struct model *model);
