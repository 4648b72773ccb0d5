/* The zones that the program marked with libtrace.h, summed over its processes. */
#pragma once

#include "export/base/json.h"
#include "export/report/page.h"
#include "export/report/report.h"

void zones_print(const struct report *report, const struct page *page);
void zones_put_json(const struct report *report, struct json *json);
