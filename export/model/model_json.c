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

void model_json_stack(struct json *json, const char *key, const struct model *model, stack_id id)
{
    const struct model_stack *stack = &model->stacks.items[id];
    json_array(json, key);
    for (uint32_t i = 0; i < stack->depth; i++) {
        frame_id frame = model->stack_frames.items[stack->first + i];
        json_string(json, NULL, model_string(model, model->frames.items[frame].function));
    }
    json_end(json);
}
