/* One trace's events and counter values, as the merged model has them. */
#include "export/analysis/findings.h"
#include "export/trace/merge_input.h"

/* From the numbers in one trace to those in the merged one. */
struct renumbering {
    struct map tids, flows;
};

static uint64_t translate_arg(const struct translation *translation, struct renumbering *numbers,
                              enum arg arg, uint64_t value)
{
    if (arg_specs[arg].type == ARG_IS_STRING)
        return translation->remapping.ids[IS_STRING][value];
    if (arg_specs[arg].type == ARG_IS_FLOW) {
        uint32_t *flow = map_slot(&numbers->flows, value);
        if (!*flow)
            *flow = ++translation->merge->flows;
        return *flow;
    }
    uint32_t tid = arg == ARG_HOLDER || arg == ARG_WOKEN_BY ? map_get(&numbers->tids, value) : 0;
    return tid ? tid : value;
}

static struct model_event translate_event(const struct translation *translation,
                                          struct model_event event)
{
    event.start_ns = remap_time(&translation->remapping, event.start_ns);
    if (event.duration_ns > 0 && (uint64_t)event.duration_ns > UINT64_MAX - event.start_ns)
        event.duration_ns = (int64_t)(UINT64_MAX - event.start_ns);
    event.thread = translation->remapping.ids[IS_THREAD][event.thread];
    event.name = translation->remapping.ids[IS_STRING][event.name];
    event.stack = translation->remapping.ids[IS_STACK][event.stack];
    return event;
}

/* `whole_kinds` has a bit for each kind of counter that gets more than its first point. */
static void add_points(const struct translation *translation, unsigned whole_kinds)
{
    for (size_t index = 0; index < translation->from->counters.count; index++) {
        const struct model_counter *from = &translation->from->counters.items[index];
        struct model_counter *to =
            &translation->merge->model.counters.items[translation->input->counter_base + index];
        size_t limit = whole_kinds >> from->kind & 1 ? SIZE_MAX : 1;
        for (size_t i = 0; i < from->points.count && i < limit; i++) {
            struct model_point point = from->points.items[i];
            point.time_ns = remap_time(&translation->remapping, point.time_ns);
            VEC_PUSH(&to->points, point);
        }
    }
}

void merge_timeline_starts(const struct translation *translation)
{
    thread_id thread = 0;
    VEC_EACH (event, &translation->from->events) {
        if (event->thread != thread)
            model_add_event(&translation->merge->model, translate_event(translation, *event), NULL);
        thread = event->thread;
    }
    unsigned judged = 1u << COUNTER_RSS | 1u << COUNTER_MAPPED | 1u << COUNTER_FILES;
    add_points(translation, findings_need_counters(translation->from) ? judged : 0);
}

/* The events are rewritten where they are and change hands, so that there is never a copy. */
void merge_timeline(const struct translation *translation)
{
    struct model *from = translation->from, *to = &translation->merge->model;
    struct renumbering numbers = {0};
    for (thread_id id = 1; id < from->threads.count; id++)
        *map_slot(&numbers.tids, (uint32_t)from->threads.items[id].tid) =
            (uint32_t)to->threads.items[translation->input->thread_base + id].tid;
    VEC_EACH (event, &from->events) {
        *event = translate_event(translation, *event);
        size_t at = event->first_arg;
        for (uint32_t left = event->arg_mask; left; left &= left - 1, at++)
            from->arg_values.items[at] = translate_arg(translation, &numbers, __builtin_ctz(left),
                                                       from->arg_values.items[at]);
    }
    map_free(&numbers.tids);
    map_free(&numbers.flows);

    to->events = from->events;
    to->arg_values = from->arg_values;
    memset(&from->events, 0, sizeof from->events);
    memset(&from->arg_values, 0, sizeof from->arg_values);
    add_points(translation, ~0u);
}
