/* The model's timeline: events, their args and their order. */
#include "export/model/event_batch.h"
#include "export/model/event_order.h"
#include "symbolize/base/memory.h"
#include "symbolize/base/sort.h"

enum { BATCH_EVENTS = 8192 };

const struct arg_spec arg_specs[ARG_KINDS] = {
    [ARG_PATH] = {"path", ARG_IS_STRING},
    [ARG_FD] = {"fd", ARG_IS_INTEGER},
    [ARG_BYTES] = {"bytes", ARG_IS_INTEGER},
    [ARG_ADDRESS] = {"address", ARG_IS_POINTER},
    [ARG_ERRNO] = {"errno", ARG_IS_INTEGER},
    [ARG_DATA] = {"data", ARG_IS_STRING},
    [ARG_LOCK] = {"lock", ARG_IS_STRING},
    [ARG_WOKEN_BY] = {"woken_by", ARG_IS_INTEGER},
    [ARG_WAKING_NS] = {"waking_ns", ARG_IS_INTEGER},
    [ARG_HOLDER] = {"holder", ARG_IS_INTEGER},
    [ARG_HOLDER_CALLER] = {"holder_caller", ARG_IS_STRING},
    [ARG_OBJECT] = {"object", ARG_IS_STRING},
    [ARG_STATUS] = {"status", ARG_IS_INTEGER},
    [ARG_SIGNAL] = {"signal", ARG_IS_INTEGER},
    [ARG_MESSAGE] = {"message", ARG_IS_STRING},
    [ARG_COUNT] = {"count", ARG_IS_INTEGER},
    [ARG_FLOW_OUT] = {"flow_out", ARG_IS_FLOW},
    [ARG_FLOW_IN] = {"flow_in", ARG_IS_FLOW},
    [ARG_INSTANCE] = {"instance", ARG_IS_INTEGER},
    [ARG_FLOPS] = {"flops", ARG_IS_INTEGER},
    [ARG_FILE] = {"file", ARG_IS_STRING},
    [ARG_LINE] = {"line", ARG_IS_INTEGER},
    [ARG_FUNCTION] = {"function", ARG_IS_STRING},
    [ARG_CATEGORY] = {"category", ARG_IS_STRING},
};

const struct counter_spec counter_specs[COUNTER_KINDS] = {
    [COUNTER_OTHER] = {.description = "From the program, through libtrace.h."},
    [COUNTER_HEAP] = {"Heap bytes", UNIT_BYTES, "Allocated with malloc or new, and not yet freed."},
    [COUNTER_RSS] = {"RSS bytes", UNIT_BYTES, "All of the process's memory that is in RAM."},
    [COUNTER_MAPPED] = {"Mapped bytes", UNIT_BYTES, "Mapped by the program itself, with mmap."},
    [COUNTER_FILES] = {"Open files", UNIT_COUNT, "Open descriptors: files, sockets and pipes."},
    [COUNTER_CPU] = {"CPU %", UNIT_NONE, "Processor time, with 100 for each busy core."},
};

_Static_assert(ARG_KINDS <= 32, "an event has a bit for each arg");

bool model_event_arg(const struct model *model, const struct model_event *event, enum arg arg,
                     uint64_t *value)
{
    uint32_t bit = 1u << arg;
    if (!(event->arg_mask & bit))
        return false;
    uint32_t earlier = __builtin_popcount(event->arg_mask & (bit - 1));
    *value = model->arg_values.items[event->first_arg + earlier];
    return true;
}

static bool comes_before(const void *a, const void *b)
{
    return event_comes_before(a, b);
}

static void sort_by_thread_and_start(struct model *model)
{
    size_t count = model->events.count;
    /* Each thread's place in `sorted`: first its start, then, once it is filled, its end. */
    size_t *places = xcalloc(model->threads.count + 1, sizeof *places);
    VEC_EACH (event, &model->events)
        places[event->thread + 1]++;
    for (size_t thread = 1; thread < model->threads.count; thread++)
        places[thread] += places[thread - 1];
    struct model_event *sorted = xmalloc(count * sizeof *sorted);
    VEC_EACH (event, &model->events)
        sorted[places[event->thread]++] = *event;

    for (size_t thread = 0, first = 0; thread < model->threads.count; first = places[thread++])
        sort_stably(sorted + first, places[thread] - first, sizeof *sorted, comes_before);
    free(places);
    free(model->events.items);
    model->events.items = sorted;
    model->events.capacity = count;
}

static struct event_batch take_batch(struct model *model)
{
    struct event_batch batch =
        event_batch_pack(model->events.items, model->events.count, model->arg_values.items);
    model->events.count = model->arg_values.count = 0;
    return batch;
}

static void pack_events(struct model *model)
{
    sort_by_thread_and_start(model);
    struct event_batch batch = take_batch(model);
    VEC_PUSH(&model->batches, batch);
}

static void append(struct model *model, struct model_event event, const struct args *args)
{
    event.arg_mask = args ? args->present : 0;
    event.first_arg = model->arg_values.count;
    for (uint32_t left = event.arg_mask; left; left &= left - 1)
        VEC_PUSH(&model->arg_values, args->values[__builtin_ctz(left)]);
    VEC_PUSH(&model->events, event);
}

void model_add_event(struct model *model, struct model_event event, const struct args *args)
{
    if (model->packs_events && model->events.count == BATCH_EVENTS)
        pack_events(model);
    append(model, event, args);
}

/* Packed events are merged and trimmed as they are read. */
void model_sort_events(struct model *model)
{
    if (!model->events.count)
        return;
    if (model->batches.count) {
        pack_events(model);
        return;
    }
    sort_by_thread_and_start(model);
    struct open_slices open = {0};
    VEC_EACH (event, &model->events)
        open_slices_trim(&open, event);
    VEC_FREE(&open.ends);
}

void model_renumber_event_threads(struct model *model, const thread_id *threads)
{
    VEC_KEEP_IF(event, &model->events, (event->thread = threads[event->thread]));
    struct batch_reader reader;
    VEC_EACH (batch, &model->batches) {
        for (batch_reader_open(&reader, batch); batch_reader_next(&reader);)
            if ((reader.event.thread = threads[reader.event.thread]))
                append(model, reader.event, &reader.state.args);
        free(batch->bytes);
        *batch = take_batch(model);
    }
}
