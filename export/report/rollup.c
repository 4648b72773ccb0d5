#include "export/report/rollup.h"

#include "symbolize/base/memory.h"

static int compare_bytes(const void *left, const void *right)
{
    const struct object_rollup *a = left, *b = right;
    int order = COMPARE(b->sums.moved_bytes, a->sums.moved_bytes);
    order = order ? order : COMPARE(b->sums.calls, a->sums.calls);
    return order ? order : COMPARE(a->name, b->name);
}

int rollup_compare_times(const void *left, const void *right)
{
    const struct object_rollup *a = left, *b = right;
    int order = COMPARE(b->sums.time_ns, a->sums.time_ns);
    return order ? order : COMPARE(a->name, b->name);
}

void rollup_build(const struct model *model, struct rollup *rollup)
{
    *rollup =
        (struct rollup){.processes = xcalloc(model->processes.count, sizeof *rollup->processes)};
    VEC_EACH (thread, &model->threads)
        if (thread->process && !thread->is_track) {
            rollup->processes[thread->process].threads++;
            rollup->processes->threads++;
        }
    for (enum source source = 0; source < SOURCES; source++) {
        enum sum_by by = sources[source].objects;
        struct map places = {0};
        for (struct tally tally = {0}; tally_next(model, source, &tally);) {
            amounts_add(&rollup->processes[tally.process].of[source], &tally.amounts);
            amounts_add(&rollup->processes[0].of[source], &tally.amounts);
            if (by && tally.object) {
                struct object_rollup *object =
                    VEC_AT_KEY(&rollup->objects[by], &places, tally.object,
                               (struct object_rollup){.name = tally.object,
                                                      .is_address = tally.object_is_address});
                amounts_add(&object->sums, &tally.amounts);
            }
        }
        map_free(&places);
        VEC_EACH (calls, &model->totals.shared_calls)
            if (source_is_calls(source) && calls->category == sources[source].category) {
                struct tally tally = sources[source].read(calls);
                amounts_add(&rollup->processes[calls->process].shared[source], &tally.amounts);
            }
    }
    VEC_SORT(&rollup->objects[BY_FILE], compare_bytes);
    VEC_SORT(&rollup->objects[BY_LOCK], rollup_compare_times);
}

void rollup_free(struct rollup *rollup)
{
    VEC_FREE(&rollup->objects[BY_FILE]);
    VEC_FREE(&rollup->objects[BY_LOCK]);
    free(rollup->processes);
}
