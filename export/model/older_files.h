/* The facts about files, descriptors, waits, locks and modules that the first two releases did not
 * store. For their traces and recordings these are worked out here, as far as names and totals
 * allow, so that no rule need know of them. */
#pragma once

#include "export/model/model.h"

/* A named pipe passes for a stored file. */
enum file_kind older_files_kind(const char *name);

bool older_files_is_library(const char *module_path);

/* Gives the totals of I/O their files' kinds, and turns the `openings` into `descriptors`. */
void older_files_describe_files(struct model *model);

/* Takes a process's sleeps and polls for idle, unless its pipes, children and threads explain them.
 * It needs the files' kinds. */
void older_files_find_idle_waits(struct model *model);

/* Does both, and what only a trace needs, since a recording has its modules' files to ask: it gives
 * locks their variables, and tells libraries from executables. */
void older_files_complete_trace(struct model *model);
