/* What the end waited for: the critical path in the summary, the report and its JSON. */
#pragma once

#include "export/analysis/path/parts.h"
#include "export/base/json.h"
#include "export/report/page.h"

struct critical_path {
    const struct model *model;
    struct path path;
    struct path_parts parts;
    uint64_t *process_ns; /* by process: its time on the path */
};

/* To the end of the process with this pid, or of the root if that is 0. */
struct critical_path critical_path_of(const struct program *program, int32_t pid);
void critical_path_free(struct critical_path *path);

/* The line that starts with "path:", or NULL unless it matters and leads to an exit. The caller
 * frees it. */
char *critical_path_line(const struct critical_path *path);

void critical_path_print(const struct critical_path *path, const struct page *page, size_t top,
                         bool shows_stacks);
void critical_path_put_json(const struct critical_path *path, struct json *json, size_t top);

/* One part, or null. */
void path_part_put_json(const struct model *model, const struct path_part *part, struct json *json,
                        const char *key);
