/* The facts about files, descriptors and locks that the first two releases did not store. For their
 * traces and recordings these are worked out here, as far as names and totals allow, so that no
 * rule need know of them. */
#pragma once

#include "export/model/model.h"

/* A named pipe passes for a stored file. */
enum file_kind older_files_kind(const char *name);

/* Gives the totals of I/O their files' kinds, and turns the `openings` into `descriptors`. */
void older_files_describe_files(struct model *model);

/* Gives the locks of the totals and of the blocked calls their variables. */
void older_files_find_variables(struct model *model);
