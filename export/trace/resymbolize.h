/* Gives a finished model the names that were not to be had where it was recorded. */
#pragma once

#include "export/model/model.h"
#include "symbolize/symbolize.h"

/* Counts distinct addresses. */
struct module_outcome {
    module_id module;
    enum symbol_status status;
    size_t lacking;  /* had no name, or no line */
    size_t improved; /* of those, got one */
    size_t unnamed;  /* still have no name */
};

typedef VEC(struct module_outcome) module_outcomes;

/* Looks where symbol_set_search says. What has a name or a line never loses it. Frame and stack ids
 * change. Returns an outcome for each module that lacked something, for the caller to free. */
module_outcomes resymbolize(struct model *model);
