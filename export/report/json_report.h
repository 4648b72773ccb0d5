/* The report for scripts: `libtrace report --json`. */
#pragma once

#include <stdio.h>

#include "export/model/model.h"

/* Needs only the totals. Errors show in the stream's ferror. */
void report_write_json(const struct model *model, FILE *out);
