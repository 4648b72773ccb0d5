/* What a resymbolization did for one module. */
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
