/* From a model to what a conversion was asked for. */
#pragma once

#include "export/analysis/findings.h"
#include "export/recording/file.h"
#include "export/report/page.h"
#include "export/watch/conversion.h"

/* Returns 0 or a negative errno. `findings` may be NULL: they are then worked out if needed. */
int product_write(const struct model *model, const struct findings *findings,
                  enum result_format format, FILE *out);

/* That of a trace with this name. */
enum result_format product_format_for(const char *path);

/* The summary, even of a trace that cannot be written, or PRODUCT_BYTES goes to `page`. The model
 * may be narrowed. Sets errno too on failure. */
bool product_make(const struct conversion *conversion, const struct recording_file *file,
                  struct model *model, const struct page *page, struct error *error);
