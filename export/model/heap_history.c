#include "export/model/heap_history.h"

#include "export/base/numbers.h"
#include "preload/format/history.h"
#include "symbolize/base/memory.h"

static int compare_points(const void *left, const void *right)
{
    return COMPARE(((const struct heap_point *)left)->time_ns,
                   ((const struct heap_point *)right)->time_ns);
}

static void add_point(struct heap_points *points, double steps, const struct model_process *process,
                      int kind, uint32_t place)
{
    double age_ns =
        steps * (double)process->heap.history_step_ns + (double)process->time.loading_ns;
    if (steps > 0 && age_ns > 0 && age_ns < (double)(UINT64_MAX - process->start_ns) / 2)
        points->items[points->count++] =
            (struct heap_point){process->start_ns + (uint64_t)age_ns, kind, place};
}

struct heap_points heap_points_of(const struct model_process *process)
{
    const struct model_heap *heap = &process->heap;
    struct heap_points points = {1, {{process->start_ns, POINT_START, 0}}};
    for (uint32_t i = 0; i < heap->history_count && i < HISTORY_POINTS; i++)
        add_point(&points, i + 1, process, POINT_EVEN, i);
    for (uint32_t i = 0; i < 2 * heap->recent_scales && i < RECENT_POINTS; i++)
        add_point(&points,
                  (double)recent_age(heap->recent_steps, i / 2, i % 2) /
                      (double)(1ull << heap->recent_scales),
                  process, POINT_RECENT, i);
    qsort(points.items, points.count, sizeof *points.items, compare_points);
    /* A running process's heap is read a little after the rest. */
    uint64_t end_ns = process->end_ns;
    raise_to(&end_ns, points.items[points.count - 1].time_ns);
    points.items[points.count++] = (struct heap_point){end_ns, POINT_END, 0};
    return points;
}

uint64_t heap_bytes_at(struct heap_point point, const struct model_heap_site *site,
                       const struct model_recent_heap *recent)
{
    if (point.kind == POINT_START || point.kind == POINT_EVEN)
        return point.kind == POINT_EVEN ? site->history[point.place] : 0;
    uint64_t bytes = live_bytes(&site->at_end);
    if (point.kind == POINT_RECENT && recent)
        bytes -= recent->gained_bytes[point.place];
    return bytes > INT64_MAX ? 0 : bytes;
}

static struct heap_point nearest(const struct heap_points *points, uint64_t time_ns)
{
    uint32_t after = 1;
    while (after + 1 < points->count && points->items[after].time_ns <= time_ns)
        after++;
    struct heap_point earlier = points->items[after - 1], later = points->items[after];
    return time_between(earlier.time_ns, time_ns) < time_between(time_ns, later.time_ns) ? earlier
                                                                                         : later;
}

struct stretch {
    struct heap_point from, to;
    bool has_history;
    uint64_t changed_bytes;
};

static struct stretch *stretches_of(const struct model *model, uint64_t start_ns, uint64_t end_ns)
{
    struct stretch *stretches = xcalloc(model->processes.count, sizeof *stretches);
    for (process_id id = 1; id < model->processes.count; id++) {
        const struct model_process *process = &model->processes.items[id];
        if (process->is_group || !process->heap.history_step_ns || process->start_ns > end_ns ||
            process->end_ns < start_ns)
            continue;
        struct heap_points points = heap_points_of(process);
        stretches[id] = (struct stretch){nearest(&points, start_ns),
                                         end_ns < process->end_ns ? nearest(&points, end_ns)
                                                                  : points.items[points.count - 1],
                                         .has_history = true};
    }
    return stretches;
}

void heap_changes_add(struct totals *totals, struct model *model, uint64_t start_ns,
                      uint64_t end_ns)
{
    struct stretch *stretches = stretches_of(model, start_ns, end_ns), *most = stretches;
    const struct model_recent_heap *recents = model->totals.recent_heaps.items;
    struct map places = {0};
    VEC_EACH (recent, &model->totals.recent_heaps)
        *map_slot(&places, (uint64_t)recent->process << 32 | recent->stack) = recent - recents + 1;
    VEC_EACH (site, &model->totals.heap_sites) {
        struct stretch *stretch = &stretches[site->process];
        if (!stretch->has_history)
            continue;
        uint32_t place = map_get(&places, (uint64_t)site->process << 32 | site->stack);
        const struct model_recent_heap *recent = place ? &recents[place - 1] : NULL;
        uint64_t before = heap_bytes_at(stretch->from, site, recent),
                 after = heap_bytes_at(stretch->to, site, recent);
        struct model_heap_change change = {site->process,
                                           site->stack,
                                           after > before ? after - before : 0,
                                           before > after ? before - after : 0,
                                           site->at_end.allocated_bytes,
                                           site->at_end.allocations,
                                           site->estimated && after != before};
        VEC_PUSH(&totals->heap_changes, change);
        stretch->changed_bytes += change.grown_bytes + change.shrunk_bytes;
    }
    for (struct stretch *stretch = stretches; stretch < stretches + model->processes.count;
         stretch++)
        if (!most->has_history || stretch->changed_bytes > most->changed_bytes)
            most = stretch;
    model->run.heap_from_ns = most->from.time_ns;
    model->run.heap_to_ns = most->to.time_ns;
    map_free(&places);
    free(stretches);
}
