/* What to do about an answer that is only an address. */
#pragma once

#include "export/analysis/findings.h"
#include "export/report/budget.h"

/* How to get the names, if a finding or a large part of the time is in a function without one. Else
 * NULL. `cpu` has the first `cpu_rows` of that ranking, if it is shown too. The caller frees it. */
char *nameless_advice(const struct findings *findings, const struct budget *budget,
                      const struct site *cpu, size_t cpu_rows);
