/* One measure of a trace, as a pprof profile. If Go has such a profile, Go's values come first, so
 * that the tools which go by their names take the file. */
#include "export/formats/formats.h"
#include "export/formats/go_profiles.h"

struct columns {
    struct go_value values[GO_VALUES + 2];
    size_t count;
};

static const struct go_profile *go_profile_for(const struct measure *measure)
{
    for (const struct go_profile *profile = go_profiles; profile->name; profile++)
        if (profile->exported && strcmp(profile->exported, measure->profile.name) == 0)
            return profile;
    return NULL;
}

static void add_column(struct columns *columns, struct go_value value)
{
    for (size_t i = 0; i < columns->count; i++)
        if (strcmp(columns->values[i].name, value.name) == 0)
            return;
    columns->values[columns->count++] = value;
}

static struct columns columns_for(const struct measure *measure, const struct go_profile *in_go)
{
    struct columns columns = {0};
    for (size_t i = 0; in_go && in_go->values[i].name; i++)
        add_column(&columns, in_go->values[i]);
    add_column(&columns, (struct go_value){measure->profile.counted, measure->count.offset,
                                           UNIT_COUNT, false});
    add_column(&columns, (struct go_value){measure->profile.name, measure->weight.offset,
                                           measure->weight.unit, false});
    return columns;
}

static void put_sample(struct pprof *pprof, const struct model *model, enum source source,
                       const struct columns *columns, const struct tally *tally)
{
    const struct model_process *process = &model->processes.items[tally->process];
    char pid[16], rank[16] = "";
    snprintf(pid, sizeof pid, "%d", process->pid);
    if (process->rank >= 0)
        snprintf(rank, sizeof rank, "%d", process->rank);
    const struct pprof_label labels[PPROF_LABELS] = {
        {"process", model_string(model, process->name)},
        {"pid", process->is_group ? "" : pid},
        {"rank", rank},
        {sources[source].object, model_string(model, tally->object)},
    };
    int64_t values[GO_VALUES + 2];
    for (size_t i = 0; i < columns->count; i++)
        values[i] = go_value_of(&columns->values[i], &tally->amounts);
    pprof_put_sample(pprof, tally->stack, labels, values);
}

/* The time is that at which the totals were read: stores refuse a profile that is an hour old. */
int formats_write_pprof(const struct model *model, const struct measure *measure, FILE *out)
{
    struct pprof *pprof = pprof_open(model, out);
    if (!pprof)
        return -ENOMEM;
    const struct go_profile *in_go = go_profile_for(measure);
    struct columns columns = columns_for(measure, in_go);
    for (size_t i = 0; i < columns.count; i++)
        pprof_put_type(pprof, columns.values[i].name, columns.values[i].unit);
    if (in_go)
        go_profile_put_period(in_go, model, pprof);
    else
        pprof_put_period(pprof, source_is_heap(measure->source) ? "space" : measure->profile.name,
                         measure->weight.unit, 1);
    const struct model_run *run = &model->run;
    pprof_put_times(pprof, run->end_ns + run->realtime_offset_ns, run->end_ns - run->start_ns);
    VEC_EACH (note, &model->notes)
        pprof_put_comment(pprof, note->message);
    /* A site that has freed all its blocks still has Go's allocated ones. */
    bool takes_all = in_go && source_is_heap(measure->source);
    for (struct tally tally = {0}; tally_next(model, measure->source, &tally);)
        if (takes_all || amount_of(&tally.amounts, &measure->weight))
            put_sample(pprof, model, measure->source, &columns, &tally);
    return pprof_close(pprof);
}
