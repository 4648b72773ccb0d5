#include "export/analysis/analysis.h"

#include <math.h>
#include <stdarg.h>

#include "export/base/units.h"
#include "symbolize/base/memory.h"

enum { MAX_STACKS = 3 };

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

void finding_accuse(struct finding *finding, const struct lineup *lineup,
                    const struct culprit *culprit)
{
    finding->frame = culprit->worst->frame;
    const struct suspect *next = culprit->worst;
    while (next && finding->stacks.count < MAX_STACKS) {
        VEC_PUSH(&finding->stacks, (struct finding_stack){next->stack, NULL});
        next = NULL;
        for (EACH_SUSPECT(suspect, lineup, culprit))
            if (suspect->guilt > (next ? next->guilt : culprit->worst->guilt / 10) &&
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
        if (finding->kind == kind && frame_function(analysis->model, finding->frame) ==
                                         frame_function(analysis->model, frame))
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

double subject_progress(const struct subject *subject, uint64_t time_ns)
{
    uint64_t start_ns = subject->process->start_ns;
    uint64_t length_ns = time_between(start_ns, subject->active_end_ns);
    return length_ns ? fmin((double)time_between(start_ns, time_ns) / (double)length_ns, 1) : 1;
}

/* A program that serves requests waits for them, or frees what each one needed. */
static bool works_in_rounds(const struct subject *subject)
{
    enum { MIN_WAITS = 8 };
    struct heap_flow sum = {0};
    VEC_EACH (site, &subject->sites) {
        sum.allocated_bytes += (*site)->at_peak.allocated_bytes;
        sum.freed_bytes += (*site)->at_peak.freed_bytes;
        sum.allocations += (*site)->at_peak.allocations;
        sum.frees += (*site)->at_peak.frees;
    }
    const struct model_heap *heap = &subject->process->heap;
    return subject->waits >= MIN_WAITS || sum.frees > sum.allocations / 2 ||
           sum.freed_bytes > sum.allocated_bytes / 3 * 2 ||
           heap->allocated_bytes / 4 > heap->peak_bytes;
}

bool subject_is_brief_command(const struct analysis *analysis, const struct subject *subject,
                              frame_id culprit, double bytes)
{
    const struct model_process *process = subject->process;
    if (process->end != END_EXIT && process->end != END_EXEC)
        return subject->active_end_ns < process->end_ns && !works_in_rounds(subject);
    /* Compilers and the like are built that way, and a busy machine must not change the verdict. */
    bool waits = subject->waits >= 100;
    uint64_t length_ns = process->cpu_ns && !waits ? process->cpu_ns : subject->lifetime_ns;
    if (program_is_installed(&analysis->program, culprit))
        return length_ns < 10ull * SECOND && bytes < (waits ? 16 : 64) * (double)MB;
    return length_ns < SECOND / 2 && bytes < 12 * MB && !works_in_rounds(subject);
}

struct call_sums culprit_calls(const struct lineup *lineup, const struct culprit *culprit)
{
    struct call_sums sums = {.first_ns = UINT64_MAX};
    struct map objects = {0};
    for (EACH_SUSPECT(suspect, lineup, culprit)) {
        const struct model_call_total *total = suspect->row;
        sums.count += total->count;
        sums.errors += total->errors;
        sums.bytes += total->bytes;
        sums.total_ns += total->total_ns;
        sums.live += total->live;
        sums.live_peak += total->live_peak;
        lower_to(&sums.first_ns, total->first_ns);
        raise_to(&sums.last_ns, total->last_ns);
        if (suspect->guilt > 0)
            map_slot(&objects, total->object);
    }
    sums.objects = objects.count;
    map_free(&objects);
    return sums;
}

char *culprit_paths(const struct lineup *lineup, const struct culprit *culprit)
{
    const struct model_call_total *worst = culprit->worst->row;
    const char *path =
        worst->object ? model_string(lineup->program->model, worst->object) : "[unknown]";
    uint32_t objects = culprit_calls(lineup, culprit).objects;
    if (objects <= 1)
        return xstrdup(path);
    return xasprintf("%s and %s other%s", path, COUNT(objects - 1), PLURAL(objects - 1));
}
