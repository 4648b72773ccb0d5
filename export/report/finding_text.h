/* One finding in the text report: what is wrong, the stacks, and what to do next. */
#pragma once

#include "export/report/page.h"
#include "export/report/report.h"

void finding_print(const struct report *report, const struct page *page,
                   const struct finding *finding);
