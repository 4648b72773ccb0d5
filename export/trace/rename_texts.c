/* Names that the model holds only as text: a lock's, and where its holder took it. */
#include "export/trace/renaming.h"
#include "symbolize/base/memory.h"

enum { CALLER_BYTES = 1024 };
#define AMBIGUOUS UINT32_MAX

struct texts {
    struct renaming *renaming;
    struct map objects; /* by old string, the place among these */
    VEC(struct object {
        string_id name;
        struct model_variable variable; /* only if the name is new */
    })
    renamed;
    struct map holders; /* the waiter's stack and the old string, to the new string */
};

/* Returns 0 unless exactly one build of a module has this file name. */
static module_id module_called(const struct model *model, const char *name, size_t length)
{
    module_id found = 0;
    for (module_id id = 1; id < model->modules.count; id++) {
        const struct model_module *module = &model->modules.items[id];
        const char *base = lbasename(model_string(model, module->path));
        if (strncmp(base, name, length) != 0 || base[length])
            continue;
        if (found &&
            (!module->build_id || module->build_id != model->modules.items[found].build_id))
            return 0;
        found = id;
    }
    return found;
}

/* Turns "module+0xADDRESS" into the variable there. */
static struct object name_object(struct renaming *renaming, string_id old)
{
    struct model *model = renaming->model;
    const char *text = model_string(model, old), *plus = strrchr(text, '+');
    module_id module =
        plus && !strncmp(plus, "+0x", 3) ? module_called(model, text, plus - text) : 0;
    if (!module)
        return (struct object){.name = old};
    uint64_t address = strtoull(plus + 1, NULL, 16), offset = 0;
    const char *name = symbol_lookup_data(renaming_symbols(renaming, module), address, &offset);
    if (!name)
        return (struct object){.name = old};
    struct model_variable variable = {model_add_string(model, name), address - offset};
    return (struct object){
        offset ? model_add_format(model, "%s+0x%llx", name, (unsigned long long)offset)
               : variable.symbol,
        variable};
}

static struct object renamed_object(struct texts *texts, string_id old)
{
    return *VEC_AT_KEY(&texts->renamed, &texts->objects, old, name_object(texts->renaming, old));
}

static void rename_object(struct texts *texts, string_id *name, struct model_variable *variable)
{
    struct object object = renamed_object(texts, *name);
    *name = object.name;
    *variable = object.variable.symbol ? object.variable : *variable;
}

/* The frame need not be one of the model's. */
static string_id describe(struct model *model, struct model_frame frame)
{
    struct model alone = {.strings = model->strings, .frames = {&frame, 1, 1}};
    char text[CALLER_BYTES];
    model_describe_frame(&alone, 0, text, sizeof text);
    return model_add_string(model, text);
}

/* An event has its holder's caller without the stack, which the totals for its own stack have. */
static void learn_holder(struct texts *texts, stack_id waiter, stack_id holder)
{
    struct model *model = texts->renaming->model;
    const struct model *old = &texts->renaming->old;
    if (!holder)
        return;
    frame_id caller = model->stacks.items[texts->renaming->new_stacks[holder]].caller;
    string_id before = describe(model, old->frames.items[old->stacks.items[holder].caller]);
    string_id after = describe(model, model->frames.items[caller]);
    uint32_t *known = map_slot(&texts->holders, (uint64_t)waiter << 32 | before);
    *known = !*known || *known == after ? after : AMBIGUOUS;
}

static void rename_args(struct texts *texts, const struct model_event *event)
{
    uint64_t *value = &texts->renaming->model->arg_values.items[event->first_arg];
    for (uint32_t left = event->arg_mask; left; left &= left - 1, value++) {
        enum arg arg = __builtin_ctz(left);
        if (arg == ARG_LOCK || arg == ARG_OBJECT) {
            *value = renamed_object(texts, *value).name;
        } else if (arg == ARG_HOLDER_CALLER) {
            string_id text = map_get(&texts->holders, (uint64_t)event->stack << 32 | *value);
            *value = text && text != AMBIGUOUS ? text : *value;
        }
    }
}

static bool waits_on_object(uint8_t category)
{
    return category == CATEGORY_LOCK || category == CATEGORY_WAIT;
}

void rename_texts(struct renaming *renaming)
{
    struct model *model = renaming->model;
    struct texts texts = {.renaming = renaming};
    for (size_t part = 0; part < model_parts(model); part++)
        VEC_EACH (total, &model_part(model, part)->call_totals) {
            if (waits_on_object(total->category))
                rename_object(&texts, &total->object, &total->variable);
            learn_holder(&texts, total->stack, total->holder_stack);
        }
    VEC_EACH (blocked, &model->blocked) {
        if (waits_on_object(blocked->category))
            rename_object(&texts, &blocked->object, &blocked->variable);
        learn_holder(&texts, blocked->stack, blocked->holder_stack);
    }
    VEC_EACH (event, &model->events)
        if (event->arg_mask)
            rename_args(&texts, event);
    map_free(&texts.objects);
    VEC_FREE(&texts.renamed);
    map_free(&texts.holders);
}
