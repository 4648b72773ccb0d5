#include "export/model/version_1.h"

#include <fnmatch.h>

#include "symbolize/base/memory.h"

uint8_t traits_of_version_1_call(const char *name)
{
    static const struct {
        const char *pattern;
        enum call_trait trait;
    } calls[] = {
        {"*timed*", TRAIT_TIMED},          {"*_clock*", TRAIT_TIMED},
        {"*accept*", TRAIT_ACCEPTS},       {"unlink*", TRAIT_REMOVES},
        {"rename*", TRAIT_REMOVES},        {"remove*", TRAIT_REMOVES},
        {"cnd_wait", TRAIT_AWAITS_SIGNAL}, {"pthread_cond_wait", TRAIT_AWAITS_SIGNAL},
        {"sem_wait", TRAIT_AWAITS_SIGNAL}, {"pthread_barrier_wait", TRAIT_AWAITS_SIGNAL},
        {"futex", TRAIT_AWAITS_POST},
    };
    for (size_t i = 0; i < ARRAY_SIZE(calls); i++)
        if (fnmatch(calls[i].pattern, name, 0) == 0)
            return calls[i].trait;
    return 0;
}

/* `known` has each name's traits, plus one. */
static uint8_t traits_of(const struct model *model, struct map *known, string_id name)
{
    uint32_t *traits = map_slot(known, name);
    if (!*traits)
        *traits = 1 + traits_of_version_1_call(model_string(model, name));
    return *traits - 1;
}

void version_1_complete(struct model *model)
{
    struct map known = {0};
    for (size_t part = 0; part < model_parts(model); part++)
        VEC_EACH (total, &model_part(model, part)->call_totals)
            total->traits = traits_of(model, &known, total->name);
    VEC_EACH (call, &model->blocked)
        call->traits = traits_of(model, &known, call->name);
    map_free(&known);

    VEC_EACH (counter, &model->counters)
        for (enum counter_kind kind = COUNTER_HEAP; kind <= COUNTER_CPU; kind++)
            if (counter->unit == counter_specs[kind].unit &&
                !strcmp(model_string(model, counter->name), counter_specs[kind].name))
                counter->kind = kind;

    enum { DEFAULT_INTERVAL_BYTES = 32 * 1024 };
    static const char SETTING[] = "LIBTRACE_SAMPLE_INTERVAL=";
    const char *line = strstr(model_string(model, model->run.settings), SETTING);
    model->run.sample_interval_bytes =
        line ? strtoull(line + strlen(SETTING), NULL, 10) : DEFAULT_INTERVAL_BYTES;
}
