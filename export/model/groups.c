/* Processes that are summed by program. */
#include "export/base/numbers.h"
#include "export/model/model.h"
#include "symbolize/base/memory.h"

void model_process_add(struct model_process *sum, const struct model_process *process)
{
    row_add(process_fields, sum, process);
    if (process->is_group)
        return;
    sum->members.count++;
    sum->members.execs += process->end == END_EXEC;
    sum->members.duration_ns += time_between(process->start_ns, process->end_ns);
    if (!model_lacks_scan(process))
        return;
    if (!sum->members.left_out)
        sum->members.why_unscanned = process->scan.outcome;
    sum->members.unscanned++;
    sum->members.left_out += scan_outcome_is_left_out(process->scan.outcome);
}

static uint64_t key_of(const struct model_process *process)
{
    return (uint64_t)process->name << 32 | (uint32_t)process->rank;
}

process_id model_program_group(struct model *model, process_id member)
{
    struct model_process like = model->processes.items[member];
    like.name = model_program_name(&like);
    if (model->groups.count >= MAX_GROUPS && !map_get(&model->groups, key_of(&like))) {
        like.name = model_add_string(model, "[other]");
        like.rank = -1;
    }
    process_id *id = map_slot(&model->groups, key_of(&like));
    if (!*id) {
        *id = model->processes.count;
        /* Other invented pids count up, and never come this far. */
        VEC_PUSH(&model->processes,
                 (struct model_process){.timeline_pid = INT32_MAX - (int32_t)model->groups.count,
                                        .name = like.name,
                                        .rank = like.rank,
                                        .host = like.host,
                                        .start_ns = like.start_ns,
                                        .end = END_EXIT,
                                        .is_group = true});
    }
    struct model_process *group = &model->processes.items[*id];
    lower_to(&group->start_ns, like.start_ns);
    raise_to(&group->end_ns, like.end_ns);
    group->traced |= like.traced;
    return *id;
}

/* `ids` has each process's new id, or 0 if it goes; `owners` has its group's in place of 0. */
static void remove_tracks(struct model *model, process_id *ids, process_id *owners)
{
    struct remapping remapping = {.ids[IS_PROCESS] = ids};
    thread_id *threads = remapping.ids[IS_THREAD] = xcalloc(model->threads.count, sizeof *threads);
    thread_id count = 1;
    for (thread_id id = 1; id < model->threads.count; id++) {
        struct model_thread thread = model->threads.items[id];
        if (row_remap(model_tables[MODEL_THREADS].fields, &thread, &remapping))
            model->threads.items[threads[id] = count++] = thread;
    }
    model->threads.count = count;
    model_renumber_event_threads(model, threads);
    VEC_EACH (counter, &model->counters)
        if (!ids[counter->process])
            VEC_FREE(&counter->points);
    VEC_KEEP_IF(counter, &model->counters, ids[counter->process]);
    table_remap(&model_tables[MODEL_COUNTERS], model, &remapping);
    table_remap(&model_tables[MODEL_BLOCKED], model, &remapping);
    table_remap(&model_tables[MODEL_SAMPLES], model, &remapping);
    table_remap(&model_tables[MODEL_NOTES], model, &remapping);
    VEC_KEEP_IF(segment, &model->segments, ids[segment->owner]);
    remapping.ids[IS_PROCESS] = owners;
    table_remap(&model_tables[MODEL_SEGMENTS], model, &remapping);
    free(threads);
}

void model_fold(struct model *model, const bool *kept)
{
    /* By old id: the group that it joins, its new id, and that of the nearest process that stays.
     */
    size_t count = model->processes.count, room = count + MAX_GROUPS + 1;
    process_id *owners = xcalloc(room, sizeof *owners), *ids = xcalloc(room, sizeof *ids),
               *ancestors = xcalloc(room, sizeof *ancestors);
    for (process_id id = 1; id < count; id++)
        if (!kept[id] && !model->processes.items[id].is_group) {
            owners[id] = model_program_group(model, id);
            model_process_add(&model->processes.items[owners[id]], &model->processes.items[id]);
        }
    count = model->processes.count;
    model->processes.count = 1;
    for (process_id id = 1; id < count; id++) {
        struct model_process process = model->processes.items[id];
        ancestors[id] = process.parent = ancestors[process.parent];
        if (owners[id])
            continue;
        ancestors[id] = ids[id] = model->processes.count;
        VEC_PUSH(&model->processes, process);
        if (process.is_group)
            *map_slot(&model->groups, key_of(&process)) = ids[id];
    }
    for (process_id id = 1; id < count; id++)
        owners[id] = ids[owners[id] ? owners[id] : id];
    for (size_t part = 0; part < model_parts(model); part++)
        totals_remap(model_part(model, part), &(struct remapping){.ids[IS_PROCESS] = owners});
    remove_tracks(model, ids, owners);
    free(owners);
    free(ids);
    free(ancestors);
}
