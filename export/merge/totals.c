/* One trace's processes, threads and totals, added to the merged model. */
#include "export/merge/input.h"
#include "export/trace/totals_fields.h"
#include "symbolize/base/memory.h"

/* The field lists translate the ids of `item`, in place. They do not know which fields
 * are times. */
#define NUMBER(field)
#define CHOICE(field, last, otherwise)
#define ID(field, table) item.field = TRANSLATE_##table(item.field);
#define NEEDED(field, table) ID(field, table)
#define TRANSLATE_strings(id) translation->strings[id]
#define TRANSLATE_stacks(id) translation->stacks[id]
#define TRANSLATE_processes(id) translate_process(translation, id)
#define TRANSLATE_threads(id) translate_thread(translation, id)
#define SHIFT(field) (item.field = translate_time(translation, item.field))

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

static void add_tracks(const struct translation *translation)
{
    const struct model *from = translation->from;
    struct model *to = &translation->merge->model;
    struct map own = {0};
    for (process_id id = 1; id < from->processes.count; id++) {
        struct model_process item = from->processes.items[id];
        PROCESS_FIELDS
        item.parent = translate_process(translation, item.parent);
        SHIFT(start_ns);
        SHIFT(end_ns);
        SHIFT(heap.peak_ns);
        item.timeline_pid = choose_id(translation->merge, &own, item.timeline_pid);
        VEC_PUSH(&to->processes, item);
    }
    for (thread_id id = 1; id < from->threads.count; id++) {
        struct model_thread item = from->threads.items[id];
        THREAD_FIELDS
        SHIFT(start_ns);
        item.tid = choose_id(translation->merge, &own, item.tid);
        VEC_PUSH(&to->threads, item);
    }
    map_free(&own);
    VEC_EACH (counter, &from->counters) {
        struct model_counter item = *counter;
        COUNTER_FIELDS
        memset(&item.points, 0, sizeof item.points);
        VEC_PUSH(&to->counters, item);
    }
}

static struct model_heap_site heap_site_of(const struct translation *translation,
                                           struct model_heap_site item)
{
    HEAP_SITE_FIELDS
    return item;
}

static struct model_call_total call_total_of(const struct translation *translation,
                                             struct model_call_total item)
{
    CALL_TOTAL_FIELDS
    SHIFT(first_ns);
    SHIFT(last_ns);
    return item;
}

static struct model_zone zone_of(const struct translation *translation, struct model_zone item)
{
    ZONE_FIELDS
    return item;
}

/* A run and a capture both have these tables. */
#define ADD_TOTALS(to, from)                                              \
    VEC_EACH (site, &(from)->heap_sites)                                  \
        VEC_PUSH(&(to)->heap_sites, heap_site_of(translation, *site));    \
    VEC_EACH (total, &(from)->call_totals)                                \
        VEC_PUSH(&(to)->call_totals, call_total_of(translation, *total)); \
    VEC_EACH (zone, &(from)->zones)                                       \
        VEC_PUSH(&(to)->zones, zone_of(translation, *zone));

static void widen(uint64_t *start_ns, uint64_t *end_ns, uint64_t first_ns, uint64_t last_ns)
{
    *start_ns = first_ns < *start_ns ? first_ns : *start_ns;
    *end_ns = last_ns > *end_ns ? last_ns : *end_ns;
}

/* Captures with one tag become one. */
static void add_capture(const struct translation *translation, const struct model_capture *from)
{
    struct model *model = &translation->merge->model;
    string_id tag = translation->strings[from->tag];
    struct model_capture *to = model_find_capture(model, model_string(model, tag));
    if (!to) {
        VEC_PUSH(&model->captures, (struct model_capture){.tag = tag, .start_ns = UINT64_MAX});
        to = VEC_LAST(&model->captures);
    }
    widen(&to->start_ns, &to->end_ns, translate_time(translation, from->start_ns),
          translate_time(translation, from->end_ns));
    VEC_EACH (heap, &from->heaps) {
        struct model_capture_heap item = *heap;
        CAPTURE_HEAP_FIELDS
        SHIFT(heap.peak_ns);
        VEC_PUSH(&to->heaps, item);
    }
    ADD_TOTALS(to, from)
}

/* A note about a whole trace is now about its root. */
static void add_notes(const struct translation *translation)
{
    VEC_EACH (note, &translation->from->notes) {
        struct model_note item = *note;
        if (!item.process && translation->from->processes.count > 1)
            item.process = 1;
        NOTE_FIELDS
        VEC_PUSH(&translation->merge->model.notes, item);
    }
}

void merge_totals(const struct translation *translation)
{
    const struct model *from = translation->from;
    struct model *to = &translation->merge->model;
    widen(&to->run.start_ns, &to->run.end_ns, translate_time(translation, from->run.start_ns),
          translate_time(translation, from->run.end_ns));
    to->run.lost_events += from->run.lost_events;
    to->run.lost_stacks += from->run.lost_stacks;
    to->run.captured_data |= from->run.captured_data;
    to->run.partial |= from->run.partial;

    add_tracks(translation);
    ADD_TOTALS(to, from)
    VEC_EACH (capture, &from->captures)
        add_capture(translation, capture);
    VEC_EACH (call, &from->blocked) {
        struct model_blocked item = *call;
        BLOCKED_FIELDS
        SHIFT(start_ns);
        VEC_PUSH(&to->blocked, item);
    }
    add_notes(translation);
}
