#include "export/trace/resymbolize.h"
#include "export/base/progress.h"
#include "export/trace/renaming.h"
#include "symbolize/base/memory.h"

/* Whatever names a stack follows it to its new id. Two stacks may have become one. */
static void rename_references(struct model *model, stack_id *stacks)
{
    struct remapping remapping = {.ids[IS_STACK] = stacks};
    for (size_t part = 0; part < model_parts(model); part++)
        totals_remap(model_part(model, part), &remapping);
    table_remap(&model_tables[MODEL_SAMPLES], model, &remapping);
    table_remap(&model_tables[MODEL_BLOCKED], model, &remapping);
    table_remap(&model_tables[MODEL_SEGMENTS], model, &remapping);
    VEC_EACH (event, &model->events)
        event->stack = stacks[event->stack];
}

/* A note about a module's symbols starts with its path. */
static bool is_about(const struct model *model, const struct model_note *note, module_id module)
{
    const char *path = model_string(model, model->modules.items[module].path),
               *message = model_string(model, note->message);
    return note->kind == NOTE_SYMBOLS && !strncmp(message, path, strlen(path)) &&
           message[strlen(path)] == ' ';
}

module_outcomes resymbolize(struct model *model)
{
    progress_show("looking for symbols");
    struct renaming renaming = {model,
                                .modules = xcalloc(model->modules.count, sizeof *renaming.modules)};
    model_take_stacks(model, &renaming.old);
    rename_stacks(&renaming);
    rename_texts(&renaming);
    rename_references(model, renaming.new_stacks);

    module_outcomes outcomes = {0};
    for (module_id id = 1; id < model->modules.count; id++) {
        struct renamed_module *module = &renaming.modules[id];
        if (module->outcome.lacking) {
            module->outcome.module = id;
            module->outcome.status = symbol_module_status(module->symbols);
            VEC_PUSH(&outcomes, module->outcome);
        }
        if (module->outcome.improved)
            VEC_KEEP_IF(note, &model->notes, !is_about(model, note, id));
        symbol_module_close(module->symbols);
    }
    free(renaming.modules);
    free(renaming.new_stacks);
    model_free(&renaming.old);
    return outcomes;
}
