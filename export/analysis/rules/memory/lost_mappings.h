/* Mappings that nothing points to. A single one may be meant to last, so a stack must have lost
 * several. */
#pragma once

#include "export/analysis/base/analysis.h"

/* Call after the rule for growth: a finding of that stays one, and becomes unreachable. */
void find_lost_mappings(struct analysis *analysis, const struct subject *subject);
