#include "export/model/path.h"

#include "preload/format/path.h"

static bool is_same_path(const struct model_segment *a, const struct model_segment *b)
{
    return a->owner == b->owner && a->leads_to == b->leads_to && a->since_ns == b->since_ns;
}

static struct path path_from(const struct model *model, const struct model_segment *first)
{
    struct path path = {first, 0};
    while (first && first + path.count < model->segments.items + model->segments.count &&
           is_same_path(first, first + path.count))
        path.count++;
    return path;
}

/* Of several roots, or of several processes that had one pid, the last to end counts. */
struct path path_to_end(const struct model *model, int32_t pid)
{
    const struct model_process *processes = model->processes.items;
    const struct model_segment *first = NULL;
    VEC_EACH (segment, &model->segments) {
        const struct model_process *owner = &processes[segment->owner];
        bool is_wanted = pid ? segment->leads_to != LEADS_TO_STALL && owner->pid == pid
                             : segment->leads_to == LEADS_TO_ROOTS_END;
        if (is_wanted && (!first || owner->end_ns > processes[first->owner].end_ns))
            first = segment;
    }
    return path_from(model, first);
}

struct path path_of_stall(const struct model *model, process_id process, uint64_t start_ns)
{
    struct model_segment goal = {process, LEADS_TO_STALL, .since_ns = start_ns};
    VEC_EACH (segment, &model->segments)
        if (is_same_path(segment, &goal))
            return path_from(model, segment);
    return (struct path){0};
}

bool path_matters(const struct model *model, struct path path)
{
    enum { MIN_ELSEWHERE_PERCENT = 20 };
    uint64_t elsewhere_ns = 0;
    VEC_EACH (segment, &path)
        if (model->threads.items[segment->thread].tid !=
            model->processes.items[segment->owner].timeline_pid)
            elsewhere_ns += time_between(segment->start_ns, segment->end_ns);
    return elsewhere_ns && elsewhere_ns >= path_length_ns(path) / 100 * MIN_ELSEWHERE_PERCENT;
}

process_id path_first_image(const struct model *model, process_id id)
{
    const struct model_process *processes = model->processes.items;
    for (process_id parent; (parent = processes[id].parent) && parent < id &&
                            processes[parent].end == END_EXEC &&
                            processes[parent].pid == processes[id].pid;)
        id = parent;
    return id;
}

uint64_t path_step_ns(const struct model *model, uint64_t time_ns)
{
    uint64_t ns = time_between(model->run.start_ns, time_ns) / PATH_STEPS_PER_AGE;
    return ns > PATH_FIRST_STEP_NS ? ns : PATH_FIRST_STEP_NS;
}

static bool is_same_activity(const struct model_segment *a, const struct model_segment *b)
{
    return a->process == b->process && a->thread == b->thread && a->kind == b->kind &&
           a->call == b->call && (a->stack == b->stack || a->kind == SEGMENT_COMPUTING);
}

void path_extend(struct path_builder *builder, struct model_segment segment)
{
    raise_to(&segment.start_ns, builder->goal.since_ns);
    if (segment.start_ns >= builder->reached_ns)
        return;
    segment.owner = builder->goal.owner;
    segment.leads_to = builder->goal.leads_to;
    segment.since_ns = builder->goal.since_ns;
    segment.end_ns = builder->reached_ns;
    builder->reached_ns = segment.start_ns;
    struct model_segment *later = builder->segments.count ? VEC_LAST(&builder->segments) : NULL;
    if (later && is_same_activity(later, &segment)) {
        later->start_ns = segment.start_ns;
        later->stack = later->stack ? later->stack : segment.stack;
    } else {
        VEC_PUSH(&builder->segments, segment);
    }
}

/* Moves each border to the nearest of some evenly spaced times, which favours no kind of segment.
 */
static void resample(struct path_builder *builder, size_t most)
{
    uint64_t start_ns = builder->reached_ns, end_ns = builder->segments.items->end_ns;
    uint64_t cell_ns = (end_ns - start_ns) / most + 1;
    struct path_builder fine = *builder;
    *builder = (struct path_builder){fine.goal, .reached_ns = end_ns};
    VEC_EACH (segment, &fine.segments) {
        segment->start_ns =
            start_ns + (segment->start_ns - start_ns + cell_ns / 2) / cell_ns * cell_ns;
        path_extend(builder, *segment);
    }
    VEC_FREE(&fine.segments);
}

void path_finish(struct path_builder *builder, struct model *model)
{
    size_t most =
        builder->goal.leads_to == LEADS_TO_ROOTS_END ? ROOT_PATH_SEGMENTS : OTHER_PATH_SEGMENTS;
    if (builder->segments.count > most)
        resample(builder, most);
    for (size_t i = builder->segments.count; i-- > 0;)
        VEC_PUSH(&model->segments, builder->segments.items[i]);
    VEC_FREE(&builder->segments);
}

void paths_cut(struct model *model, uint64_t start_ns, uint64_t end_ns)
{
    VEC_EACH (segment, &model->segments)
        if (segment->leads_to != LEADS_TO_STALL) {
            raise_to(&segment->start_ns, start_ns);
            lower_to(&segment->end_ns, end_ns);
        }
    VEC_KEEP_IF(segment, &model->segments, segment->start_ns < segment->end_ns);
}
