/* The ranks of a job, side by side. */
#pragma once

#include "export/base/json.h"
#include "export/report/page.h"
#include "export/report/report.h"

/* Prints nothing for a single rank. */
void ranks_print(const struct report *report, const struct page *page);
void ranks_put_json(const struct report *report, struct json *json);
