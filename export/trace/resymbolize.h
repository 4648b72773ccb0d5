/* Gives a finished model the names that were not to be had where it was recorded. */
#pragma once

#include "export/trace/module_outcome.h"

typedef VEC(struct module_outcome) module_outcomes;

/* Looks where symbol_set_search says. What has a name or a line never loses it. Frame and stack ids
 * change. Returns an outcome for each module that lacked something, for the caller to free. */
module_outcomes resymbolize(struct model *model);
