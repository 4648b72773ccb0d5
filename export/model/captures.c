/* The part of a run that one tag's captures cover. */
#include "export/model/model.h"

#define REPLACE(to, from)        \
    do {                         \
        (to)->count = 0;         \
        VEC_EACH (item, from)    \
            VEC_PUSH(to, *item); \
    } while (0)

#define KEEP_DURING(capture, vec, time)                                               \
    do {                                                                              \
        size_t kept = 0;                                                              \
        VEC_EACH (item, vec)                                                          \
            if (item->time >= (capture)->start_ns && item->time <= (capture)->end_ns) \
                (vec)->items[kept++] = *item;                                         \
        (vec)->count = kept;                                                          \
    } while (0)

struct model_capture *model_find_capture(const struct model *model, const char *tag)
{
    VEC_EACH (capture, &model->captures)
        if (!strcmp(model_string(model, capture->tag), tag))
            return capture;
    return NULL;
}

bool model_narrow_to_capture(struct model *model, const char *tag)
{
    const struct model_capture *capture = model_find_capture(model, tag);
    if (!capture)
        return false;
    model->narrowed = capture;
    model->run.start_ns = capture->start_ns;
    model->run.end_ns = capture->end_ns;
    VEC_EACH (process, &model->processes)
        process->heap = (struct model_heap){.unseen = process->heap.unseen};
    VEC_EACH (part, &capture->heaps) {
        struct model_heap *heap = &model->processes.items[part->process].heap;
        bool unseen = heap->unseen;
        *heap = part->heap;
        heap->unseen |= unseen;
    }
    REPLACE(&model->heap_sites, &capture->heap_sites);
    REPLACE(&model->call_totals, &capture->call_totals);
    REPLACE(&model->zones, &capture->zones);

    KEEP_DURING(capture, &model->blocked, start_ns);
    VEC_EACH (counter, &model->counters)
        KEEP_DURING(capture, &counter->points, time_ns);
    return true;
}
