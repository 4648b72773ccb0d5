#include "export/analysis/base/analysis.h"

#include <math.h>
#include <stdarg.h>

#include "export/base/units.h"
#include "symbolize/base/memory.h"

enum { MAX_STACKS = 3, MAX_STACK_WEIGHT_RATIO = 10 };

struct finding *analysis_add(struct analysis *analysis, struct finding finding, const char *format,
                             ...)
{
    va_list values;
    va_start(values, format);
    finding.message = xvasprintf(format, values);
    va_end(values);
    VEC_PUSH(&analysis->findings->list, finding);
    return VEC_LAST(&analysis->findings->list);
}

static bool has_stack(const struct finding *finding, stack_id stack)
{
    VEC_EACH (item, &finding->stacks)
        if (item->stack == stack)
            return true;
    return false;
}

void finding_accuse(struct finding *finding, const struct blame *blame,
                    const struct culprit *culprit)
{
    finding->frame = culprit->worst->frame;
    const struct suspect *next = culprit->worst;
    while (next && finding->stacks.count < MAX_STACKS) {
        VEC_PUSH(&finding->stacks, (struct finding_stack){next->stack, NULL});
        next = NULL;
        for (EACH_SUSPECT(suspect, blame, culprit))
            if (suspect->weight >
                    (next ? next->weight : culprit->worst->weight / MAX_STACK_WEIGHT_RATIO) &&
                !has_stack(finding, suspect->stack))
                next = suspect;
    }
}

uint64_t analysis_amount(const struct analysis *analysis, const struct subject *subject,
                         enum finding_kind kind)
{
    uint64_t amount = 0;
    for (size_t i = subject->first_finding; i < analysis->findings->list.count; i++)
        if (analysis->findings->list.items[i].kind == kind)
            amount += analysis->findings->list.items[i].amount;
    return amount;
}

bool analysis_has(const struct analysis *analysis, const struct subject *subject,
                  enum finding_kind kind, frame_id frame)
{
    for (size_t i = subject->first_finding; i < analysis->findings->list.count; i++) {
        const struct finding *finding = &analysis->findings->list.items[i];
        if (finding->kind == kind && program_unit(&analysis->program, finding->frame) ==
                                         program_unit(&analysis->program, frame))
            return true;
    }
    return false;
}

double severity_between(double amount, double slight, double grave)
{
    double part = log(fmax(amount, 1) / slight) / log(grave / slight);
    /* Past `grave` it still rises, so that the larger of two comes first. */
    return part <= 1 ? fmax(0.3 + 0.6 * part, 0.01) : 0.99 - 0.09 / part;
}

/* Even all of a run that is over in an instant is no grave matter. */
double severity_of_time(double share, double ns)
{
    enum { SLIGHT_PER_MILLE = 50, SLIGHT_NS = 5 * MS, GRAVE_SECONDS = 300 };
    return fmin(severity_between(1000 * share, SLIGHT_PER_MILLE, 1000),
                severity_between(ns, SLIGHT_NS, (double)GRAVE_SECONDS * SECOND));
}

struct model_call_total culprit_calls(const struct blame *blame, const struct culprit *culprit)
{
    struct model_call_total sum = {.first_ns = UINT64_MAX};
    for (EACH_SUSPECT(suspect, blame, culprit))
        row_add(call_total_fields, &sum, suspect->row);
    return sum;
}

uint32_t culprit_objects(const struct blame *blame, const struct culprit *culprit)
{
    struct map objects = {0};
    for (EACH_SUSPECT(suspect, blame, culprit))
        if (suspect->weight > 0)
            map_slot(&objects, ((const struct model_call_total *)suspect->row)->object);
    uint32_t count = objects.count;
    map_free(&objects);
    return count;
}

char *culprit_paths(const struct blame *blame, const struct culprit *culprit)
{
    const struct model_call_total *worst = culprit->worst->row;
    const char *path =
        worst->object ? model_string(blame->program->model, worst->object) : "[unknown]";
    uint32_t objects = culprit_objects(blame, culprit);
    if (objects <= 1)
        return xstrdup(path);
    return xasprintf("%s and %s other%s", path, COUNT(objects - 1), PLURAL(objects - 1));
}
