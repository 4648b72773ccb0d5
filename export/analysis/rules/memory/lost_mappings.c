#include "export/analysis/rules/memory/lost_mappings.h"

#include "export/analysis/rules/memory/memory.h"
#include "export/base/units.h"
#include "symbolize/base/memory.h"

enum { SEVERAL = 3 };

static struct finding *growth_at(const struct analysis *analysis, const struct subject *subject,
                                 frame_id frame)
{
    VEC_EACH (finding, &analysis->findings->list)
        if (finding->process == subject->id && finding->kind == FINDING_GROWTH &&
            finding->frame == frame && finding->reach == REACH_UNKNOWN)
            return finding;
    return NULL;
}

static void report(struct analysis *analysis, const struct subject *subject,
                   const struct blame *blame, const struct culprit *culprit)
{
    uint64_t count = 0, bytes = whole(culprit->weight);
    for (EACH_SUSPECT(suspect, blame, culprit))
        count += subject_scan(subject, suspect->stack)->lost_mappings;
    struct finding *growth = growth_at(analysis, subject, culprit->worst->frame);
    if (growth) {
        growth->reach = REACH_LOST;
        growth->message = reconcat(growth->message, growth->message, "; nothing points to ",
                                   COUNT(count), " of those mappings", NULL);
        return;
    }
    struct finding finding = {.kind = FINDING_LEAK,
                              .process = subject->id,
                              .amount = bytes,
                              .severity = growth_severity((double)bytes),
                              .reach = REACH_LOST,
                              .advice = "Unmap each before the last pointer to it goes."};
    finding_accuse(&finding, blame, culprit);
    analysis_add(analysis, finding, "%s  %s of RSS lost in %s mappings that were never unmapped",
                 PLACE(analysis->model, finding.frame, culprit->worst->via), BYTES(bytes),
                 COUNT(count));
}

void find_lost_mappings(struct analysis *analysis, const struct subject *subject)
{
    struct blame blame = {.program = &analysis->program};
    struct map seen = {0}; /* a stack has a row for each file, but one result of the scan */
    VEC_EACH (row, &subject->totals) {
        const struct model_call_total *total = *row;
        if (total->category != CATEGORY_MMAP || !total->live_peak ||
            analysis_ignores(analysis, FINDING_LEAK, total->stack))
            continue;
        const struct model_scan_site *scan = subject_scan(subject, total->stack);
        bool counts = scan->lost_mappings >= SEVERAL && !(*map_slot(&seen, total->stack))++;
        struct suspect suspect = call_suspect(total, counts ? (double)scan->lost_mapped_bytes : 0);
        suspect.volume = (double)total->bytes;
        VEC_PUSH(&blame.suspects, suspect);
    }
    if (seen.count) {
        blame_assign(&blame);
        VEC_KEEP_IF(suspect, &blame.suspects, suspect->weight > 0);
        blame_group(&blame, BY_FUNCTION);
    }
    VEC_EACH (culprit, &blame.culprits)
        report(analysis, subject, &blame, culprit);
    blame_free(&blame);
    map_free(&seen);
}
