#include "export/report/nameless.h"

#include "symbolize/base/memory.h"

enum { MIN_PART_NS = 20000000, MIN_PART_PERCENT = 10 };

/* Returns the module of a frame that has no name, or else 0. */
static module_id nameless_module(const struct model *model, frame_id id)
{
    return model->frames.items[id].flags & FRAME_UNNAMED ? model->frames.items[id].module : 0;
}

static module_id of_site(const struct model *model, const struct site *site)
{
    module_id module = nameless_module(model, site->frame);
    return module ? module : nameless_module(model, site->via);
}

char *nameless_advice(const struct findings *findings, const struct budget *budget,
                      const struct site *cpu, size_t cpu_rows)
{
    const struct model *model = budget->model;
    module_id module = 0;
    VEC_EACH (finding, &findings->list)
        if (!module && !finding_is_minor(model, finding))
            module = nameless_module(model, finding->frame);
    VEC_EACH (part, &budget->parts)
        if (!module && part->ns >= MIN_PART_NS &&
            budget_percent(budget, part->ns) >= MIN_PART_PERCENT)
            module = part->kind == PART_COMPUTING ? of_site(model, &part->site)
                                                  : nameless_module(model, part->site.frame);
    for (size_t i = 0; !module && i < cpu_rows; i++)
        module = of_site(model, &cpu[i]);
    return module ? concat(lbasename(model_string(model, model->modules.items[module].path)),
                           " is stripped; for its names, install its debug package or give an "
                           "unstripped copy to `libtrace symbolize --debug-dir`",
                           NULL)
                  : NULL;
}
