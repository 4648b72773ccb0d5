/* What the program marked with libtrace.h: its zones, summed over its processes, and its captures.
 */
#pragma once

#include "export/report/json.h"
#include "export/report/page.h"
#include "export/report/report.h"

void zones_print(const struct report *report, const struct page *page);
void zones_put_json(const struct report *report, struct json *json);

void captures_print(const struct report *report, const struct page *page);
void captures_put_json(const struct report *report, struct json *json);
