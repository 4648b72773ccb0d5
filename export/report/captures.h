/* The list of a run's tagged captures. */
#pragma once

#include "export/base/json.h"
#include "export/report/page.h"
#include "export/report/report.h"

void captures_print(const struct report *report, const struct page *page);
void captures_put_json(const struct report *report, struct json *json);
