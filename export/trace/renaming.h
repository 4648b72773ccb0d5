/* The state of one resymbolization, and its steps. */
#pragma once

#include "export/trace/module_outcome.h"

struct renaming {
    struct model *model;
    struct model old; /* only its frames and stacks, taken out of `model` */
    struct renamed_module {
        struct symbol_module *symbols; /* NULL until needed */
        struct module_outcome outcome;
    } * modules;
    stack_id *new_stacks; /* by old id */
};

static inline struct symbol_module *renaming_symbols(struct renaming *renaming, module_id module)
{
    const struct model *model = renaming->model;
    struct symbol_module **symbols = &renaming->modules[module].symbols;
    if (!*symbols)
        *symbols = symbol_module_open(model_string(model, model->modules.items[module].path),
                                      model_string(model, model->modules.items[module].build_id));
    return *symbols;
}

/* Builds the model's frames and stacks anew, and fills in `new_stacks`. */
void rename_stacks(struct renaming *renaming);

/* Renames locks and their holders' callers. It needs the model's stack ids to be the old ones. */
void rename_texts(struct renaming *renaming);
