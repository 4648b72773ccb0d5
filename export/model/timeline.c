#include "export/model/timeline.h"

#include "export/base/numbers.h"
#include "export/model/event_batch.h"
#include "symbolize/base/memory.h"

/* Of equal events, the one that was added first comes first. */
static inline bool is_ahead(const struct batch_reader *a, const struct batch_reader *b)
{
    if (a->event.thread != b->event.thread)
        return a->event.thread < b->event.thread;
    return a < b ? !event_comes_before(&b->event, &a->event)
                 : event_comes_before(&a->event, &b->event);
}

static inline void sift_down(struct timeline *timeline, size_t at)
{
    struct batch_reader **heap = timeline->heap.items, *moved = heap[at];
    for (size_t child; (child = 2 * at + 1) < timeline->heap.count; at = child) {
        child += child + 1 < timeline->heap.count && is_ahead(heap[child + 1], heap[child]);
        if (!is_ahead(heap[child], moved))
            break;
        heap[at] = heap[child];
    }
    heap[at] = moved;
}

void timeline_open(struct timeline *timeline, const struct model *model)
{
    *timeline = (struct timeline){
        .model = model, .readers = xcalloc(model->batches.count, sizeof *timeline->readers)};
    for (size_t i = 0; i < model->batches.count; i++) {
        batch_reader_open(&timeline->readers[i], &model->batches.items[i]);
        if (batch_reader_next(&timeline->readers[i]))
            VEC_PUSH(&timeline->heap, &timeline->readers[i]);
    }
    for (size_t at = timeline->heap.count / 2; at-- > 0;)
        sift_down(timeline, at);
}

static bool next_packed(struct timeline *timeline)
{
    struct batch_reader **heap = timeline->heap.items;
    if (timeline->args && !batch_reader_next(heap[0]))
        heap[0] = heap[--timeline->heap.count];
    if (!timeline->heap.count)
        return false;
    sift_down(timeline, 0);
    timeline->event = heap[0]->event;
    timeline->args = &heap[0]->state.args;
    open_slices_trim(&timeline->open, &timeline->event);
    return true;
}

bool timeline_next(struct timeline *timeline)
{
    const struct model *model = timeline->model;
    if (timeline->heap.count)
        return next_packed(timeline);
    if (timeline->plain_done == model->events.count)
        return false;
    timeline->event = model->events.items[timeline->plain_done++];
    timeline->args = &timeline->plain_args;
    timeline->plain_args.present = timeline->event.arg_mask;
    size_t at = timeline->event.first_arg;
    for (uint32_t left = timeline->event.arg_mask; left; left &= left - 1)
        timeline->plain_args.values[__builtin_ctz(left)] = model->arg_values.items[at++];
    return true;
}

void timeline_close(struct timeline *timeline)
{
    free(timeline->readers);
    VEC_FREE(&timeline->heap);
    VEC_FREE(&timeline->open.ends);
}

void timeline_lower_to_first_events(const struct model *model, uint64_t *times_ns)
{
    VEC_EACH (event, &model->events)
        lower_to(&times_ns[event->thread], event->start_ns);
    struct batch_reader reader;
    VEC_EACH (batch, &model->batches)
        for (batch_reader_open(&reader, batch); batch_reader_next(&reader);)
            lower_to(&times_ns[reader.event.thread], reader.event.start_ns);
}
