/* One trace's tables, added to the merged model. */
#include "export/trace/merge_input.h"
#include "symbolize/base/memory.h"

static uint32_t *ids_after(uint32_t base, size_t count)
{
    uint32_t *ids = xcalloc(count, sizeof *ids);
    for (uint32_t id = 1; id < count; id++)
        ids[id] = base + id;
    return ids;
}

static void add_code(struct model *to, const struct model *from, struct remapping *remapping)
{
    module_id *modules = remapping->ids[IS_MODULE] = xcalloc(from->modules.count, sizeof *modules);
    for (module_id id = 1; id < from->modules.count; id++) {
        struct model_module module = from->modules.items[id];
        row_remap(model_tables[MODEL_MODULES].fields, &module, remapping);
        modules[id] = model_add_module(to, module);
    }
    frame_id *frames = xcalloc(from->frames.count, sizeof *frames);
    for (frame_id id = 1; id < from->frames.count; id++) {
        struct model_frame frame = from->frames.items[id];
        row_remap(model_tables[MODEL_FRAMES].fields, &frame, remapping);
        frames[id] = model_add_frame(to, frame);
    }
    stack_id *stacks = remapping->ids[IS_STACK] = xcalloc(from->stacks.count, sizeof *stacks);
    VEC(frame_id) levels = {0};
    for (stack_id id = 1; id < from->stacks.count; id++) {
        const struct model_stack *stack = &from->stacks.items[id];
        levels.count = 0;
        for (uint32_t level = 0; level < stack->depth; level++)
            VEC_PUSH(&levels, frames[from->stack_frames.items[stack->first + level]]);
        stacks[id] = model_add_stack(to, levels.items, levels.count, frames[stack->caller]);
    }
    VEC_FREE(&levels);
    free(frames);
}

struct translation translation_open(struct merge *merge, const struct merge_input *input,
                                    struct model *from)
{
    struct remapping remapping = {.shift_ns = input->shift_ns};
    remapping.ids[IS_PROCESS] = ids_after(input->process_base, from->processes.count);
    remapping.ids[IS_THREAD] = ids_after(input->thread_base, from->threads.count);
    remapping.ids[IS_STRING] = xcalloc(from->strings.count, sizeof(string_id));
    for (string_id id = 1; id < from->strings.count; id++)
        remapping.ids[IS_STRING][id] = model_add_string(&merge->model, model_string(from, id));
    add_code(&merge->model, from, &remapping);
    return (struct translation){merge, input, from, remapping};
}

/* A pid or tid stays as it is, unless an earlier trace has it. `own` holds this trace's choices. */
static int32_t choose_id(struct merge *merge, struct map *own, int32_t wanted)
{
    uint32_t *chosen = map_slot(own, (uint32_t)wanted);
    if (!*chosen) {
        *chosen = (uint32_t)wanted;
        while (!*chosen || map_get(&merge->timeline_ids, *chosen))
            *chosen = FIRST_INVENTED_PID + ++merge->invented_ids;
        *map_slot(&merge->timeline_ids, *chosen) = true;
    }
    return (int32_t)*chosen;
}

/* Returns the row's copy in the merged model. */
static void *add_row(const struct translation *translation, int table, const void *row)
{
    void *copy = table_push(&model_tables[table], &translation->merge->model, row);
    row_remap(model_tables[table].fields, copy, &translation->remapping);
    return copy;
}

static void add_tracks(const struct translation *translation)
{
    const struct model *from = translation->from;
    struct map own = {0};
    for (process_id id = 1; id < from->processes.count; id++) {
        struct model_process *to =
            add_row(translation, MODEL_PROCESSES, &from->processes.items[id]);
        to->timeline_pid = choose_id(translation->merge, &own, to->timeline_pid);
    }
    for (thread_id id = 1; id < from->threads.count; id++) {
        struct model_thread *to = add_row(translation, MODEL_THREADS, &from->threads.items[id]);
        to->tid = choose_id(translation->merge, &own, to->tid);
    }
    map_free(&own);
    VEC_EACH (counter, &from->counters) {
        struct model_counter *to = add_row(translation, MODEL_COUNTERS, counter);
        memset(&to->points, 0, sizeof to->points);
    }
}

/* Captures with one tag become one. */
static void add_capture(const struct translation *translation, const struct model_capture *from)
{
    const struct model_table *table = &model_tables[MODEL_CAPTURES];
    struct model *model = &translation->merge->model;
    struct model_capture span = {from->tag, from->start_ns, from->end_ns, .totals.indexes = NULL};
    row_remap(table->fields, &span, &translation->remapping);
    struct model_capture *to = model_find_capture(model, model_string(model, span.tag));
    to = to ? to : table_push(table, model, &span);
    row_add(table->fields, to, &span);
    totals_add_all(&to->totals, &from->totals, &translation->remapping);
}

void merge_totals(const struct translation *translation)
{
    const struct model *from = translation->from;
    struct model *to = &translation->merge->model;
    struct model_run run = from->run;
    row_remap(run_fields, &run, &translation->remapping);
    row_add(run_fields, &to->run, &run);
    add_tracks(translation);
    totals_add_all(&to->totals, &from->totals, &translation->remapping);
    VEC_EACH (capture, &from->captures)
        add_capture(translation, capture);
    VEC_EACH (call, &from->blocked)
        add_row(translation, MODEL_BLOCKED, call);
    VEC_EACH (sample, &from->samples)
        add_row(translation, MODEL_SAMPLES, sample);
    VEC_EACH (segment, &from->segments)
        add_row(translation, MODEL_SEGMENTS, segment);
    VEC_EACH (note, &from->notes) {
        /* A note about a whole trace is now about its root. */
        struct model_note *copy = add_row(translation, MODEL_NOTES, note);
        if (!note->process && from->processes.count > 1)
            copy->process = translation->input->process_base + 1;
    }
}
