/* What the first release did not store, and must be worked out from names when its traces and
 * recordings are read. Nothing else in the command goes by the name of a call or a counter. */
#pragma once

#include "export/model/model.h"

/* Returns flags of enum call_trait. */
uint8_t traits_of_version_1_call(const char *name);

/* Gives a model that was read from such a trace its calls' traits, its counters' kinds and its
 * sampling interval. */
void version_1_complete(struct model *model);
