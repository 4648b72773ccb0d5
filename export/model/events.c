/* The model's timeline: events, their args and their order. */
#include "export/model/model.h"
#include "symbolize/base/memory.h"

const struct arg_spec arg_specs[ARG_KINDS] = {
    [ARG_PATH] = {"path", ARG_IS_STRING},
    [ARG_FD] = {"fd", ARG_IS_INTEGER},
    [ARG_BYTES] = {"bytes", ARG_IS_INTEGER},
    [ARG_ADDRESS] = {"address", ARG_IS_POINTER},
    [ARG_ERRNO] = {"errno", ARG_IS_INTEGER},
    [ARG_DATA] = {"data", ARG_IS_STRING},
    [ARG_LOCK] = {"lock", ARG_IS_STRING},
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

void model_add_event(struct model *model, struct model_event event, const struct args *args)
{
    event.arg_mask = args ? args->present : 0;
    event.first_arg = model->arg_values.count;
    for (uint32_t left = event.arg_mask; left; left &= left - 1)
        VEC_PUSH(&model->arg_values, args->values[__builtin_ctz(left)]);
    VEC_PUSH(&model->events, event);
}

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

/* Of events that start together, the one with the highest rank encloses the others. */
static int64_t nesting_rank(const struct model_event *event)
{
    return event->duration_ns == DURATION_UNFINISHED ? INT64_MAX : event->duration_ns;
}

static bool comes_before(const struct model_event *a, const struct model_event *b)
{
    if (a->start_ns != b->start_ns)
        return a->start_ns < b->start_ns;
    return nesting_rank(a) > nesting_rank(b);
}

/* Merges two sorted neighbours. Only the events that are out of place move. */
static void merge_runs(struct model_event *events, size_t middle, size_t count,
                       struct model_event *scratch)
{
    size_t at = middle;
    while (at && comes_before(&events[middle], &events[at - 1]))
        at--;
    size_t moved = middle - at, left = 0, right = middle;
    memcpy(scratch, &events[at], moved * sizeof *events);
    while (left < moved)
        events[at++] = right < count && comes_before(&events[right], &scratch[left])
                           ? events[right++]
                           : scratch[left++];
}

/* Stable, and linear on a thread's events as recorded, which are nearly in order. qsort need not be
 * stable, and takes three times the instructions on an exact trace of Python. */
static void sort_thread(struct model_event *events, size_t count, struct model_event *scratch)
{
    for (size_t width = 1; width < count; width *= 2)
        for (size_t at = 0; at + width < count; at += 2 * width)
            if (comes_before(&events[at + width], &events[at + width - 1]))
                merge_runs(events + at, width, count - at < 2 * width ? count - at : 2 * width,
                           scratch);
}

/* Ends each slice no later than the one that it starts in. */
static void trim_thread(struct model_event *events, size_t count)
{
    VEC(uint64_t) ends = {0};
    for (struct model_event *event = events; event < events + count; event++) {
        if (event->duration_ns == DURATION_INSTANT)
            continue;
        while (ends.count && *VEC_LAST(&ends) <= event->start_ns)
            ends.count--;
        uint64_t end_ns = model_event_end_ns(event);
        if (ends.count && end_ns > *VEC_LAST(&ends)) {
            end_ns = *VEC_LAST(&ends);
            event->duration_ns = (int64_t)(end_ns - event->start_ns);
        }
        VEC_PUSH(&ends, end_ns);
    }
    VEC_FREE(&ends);
}

void model_sort_events(struct model *model)
{
    size_t count = model->events.count;
    if (!count)
        return;
    /* Each thread's place in `sorted`: first its start, then, once it is filled, its end. */
    size_t *places = xcalloc(model->threads.count + 1, sizeof *places);
    VEC_EACH (event, &model->events)
        places[event->thread + 1]++;
    for (size_t thread = 1; thread < model->threads.count; thread++)
        places[thread] += places[thread - 1];
    struct model_event *sorted = xmalloc(count * sizeof *sorted);
    VEC_EACH (event, &model->events)
        sorted[places[event->thread]++] = *event;

    for (size_t thread = 0, first = 0; thread < model->threads.count; first = places[thread++]) {
        sort_thread(sorted + first, places[thread] - first, model->events.items);
        trim_thread(sorted + first, places[thread] - first);
    }
    free(places);
    free(model->events.items);
    model->events.items = sorted;
    model->events.capacity = count;
}
