/* A model that is narrowed to a part of its run. */
#include "export/model/path.h"

struct model_capture *model_find_capture(const struct model *model, const char *tag)
{
    VEC_EACH (capture, &model->captures)
        if (!strcmp(model_string(model, capture->tag), tag))
            return capture;
    return NULL;
}

void model_narrow(struct model *model, const struct totals *totals, uint64_t start_ns,
                  uint64_t end_ns)
{
    model->run.skipped_ns += start_ns - model->run.start_ns;
    model->run.start_ns = start_ns;
    model->run.end_ns = end_ns;
    totals_free(&model->totals);
    totals_add_all(&model->totals, totals, &(struct remapping){0});
    VEC_EACH (process, &model->processes) {
        process->heap = (struct model_heap){.unseen = process->heap.unseen};
        process->scan = (struct model_scan){0};
        process->time = process->busy_time = (struct model_time){0};
    }
    VEC_EACH (thread, &model->threads)
        thread->time = (struct model_time){0};
    VEC_KEEP_IF(at, &model->samples, at->time_ns >= start_ns && at->time_ns <= end_ns);
    VEC_EACH (part, &totals->capture_heaps) {
        struct model_heap *heap = &model->processes.items[part->process].heap;
        bool unseen = heap->unseen;
        *heap = part->heap;
        heap->unseen |= unseen;
    }
    VEC_KEEP_IF(call, &model->blocked, call->start_ns >= start_ns && call->start_ns <= end_ns);
    paths_cut(model, start_ns, end_ns);
    VEC_EACH (counter, &model->counters)
        VEC_KEEP_IF(at, &counter->points, at->time_ns >= start_ns && at->time_ns <= end_ns);
}

bool model_narrow_to_capture(struct model *model, const char *tag)
{
    const struct model_capture *capture = model->narrowed = model_find_capture(model, tag);
    if (capture)
        model_narrow(model, &capture->totals, capture->start_ns, capture->end_ns);
    return capture;
}
