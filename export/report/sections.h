/* The parts of the report that only some runs have, each as text and as JSON. */
#pragma once

#include "export/base/json.h"
#include "export/report/page.h"
#include "export/report/report.h"

/* The ranks of a job, side by side. The text leaves out a single one. */
void ranks_print(const struct report *report, const struct page *page);
void ranks_put_json(const struct report *report, struct json *json);

/* The zones that the program marked with libtrace.h, summed over its processes. */
void zones_print(const struct report *report, const struct page *page);
void zones_put_json(const struct report *report, struct json *json);

void captures_print(const struct report *report, const struct page *page);
void captures_put_json(const struct report *report, struct json *json);

void time_print(const struct report *report, const struct page *page);
void thread_times_print(const struct report *report, const struct page *page);
/* The run's `time`, its largest parts, and each thread's. */
void budget_put_json(const struct report *report, struct json *json);
/* One `time`, which is null if it is not known. */
void time_put_json(struct json *json, const struct model_time *time);

/* The text is only for a tree of several processes. */
void programs_print(const struct report *report, const struct page *page);
void programs_put_json(const struct report *report, struct json *json);
