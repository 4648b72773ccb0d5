#include "export/model/model_json.h"

#include "symbolize/base/memory.h"

void model_json_string(struct json *json, const char *key, const struct model *model, string_id id)
{
    json_string(json, key, id ? model_string(model, id) : NULL);
}

void model_json_place(struct json *json, const struct model *model, string_id function,
                      string_id file, uint32_t line)
{
    model_json_string(json, "function", model, function);
    json_string(json, "file", file ? lbasename(model_string(model, file)) : NULL);
    json_nonzero(json, "line", line);
    model_json_string(json, "source", model, file);
}
