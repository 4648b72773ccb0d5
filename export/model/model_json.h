/* How the model's strings and source locations appear in JSON: "none" is null. */
#pragma once

#include "export/base/json.h"
#include "export/model/model.h"

void model_json_string(struct json *json, const char *key, const struct model *model, string_id id);

/* Writes the members `function`, `file` (a base name), `line` and `source` (the whole path). */
void model_json_place(struct json *json, const struct model *model, string_id function,
                      string_id file, uint32_t line);

/* Function names, innermost first. */
void model_json_stack(struct json *json, const char *key, const struct model *model, stack_id id);
