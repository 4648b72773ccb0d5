#include "export/model/path_walk.h"

#include "export/base/numbers.h"
#include "export/model/wait_index.h"

enum {
    MAX_NESTED_LOCKS = 8,
    MAX_CALLS_FOR_STALLS = 1 << 15, /* they are followed in the watcher, which has little room */
    MIN_STEPS_IN_RANGE = 32,        /* with fewer, the sampled path is too coarse */
};

struct walk {
    const struct wait_index *index;
    struct path_builder builder;
    /* Where to go on once the holder of a lock has been followed back to the start of its wait. */
    struct detour {
        thread_id waiter;
        uint64_t start_ns;
    } detours[MAX_NESTED_LOCKS];
    size_t depth;
};

static const struct model_process *process_of(const struct model *model, thread_id thread)
{
    return &model->processes.items[model->threads.items[thread].process];
}

static uint64_t floor_of(const struct walk *walk)
{
    return walk->depth ? walk->detours[walk->depth - 1].start_ns : walk->builder.goal.since_ns;
}

/* `call` may be NULL. */
static void extend(struct walk *walk, thread_id thread, enum segment_kind kind,
                   const struct indexed_call *call, uint64_t start_ns)
{
    raise_to(&start_ns, floor_of(walk));
    path_extend(&walk->builder,
                (struct model_segment){.process = walk->index->model->threads.items[thread].process,
                                       .thread = thread,
                                       .start_ns = start_ns,
                                       .kind = kind,
                                       .call = call && kind != SEGMENT_COMPUTING ? call->name : 0,
                                       .stack = call ? call->stack : 0});
}

/* Time between calls is computing only where no call can be missing. */
static void cross_gap(struct walk *walk, thread_id thread, const struct indexed_call *before,
                      uint64_t start_ns)
{
    uint64_t whole_ns = walk->index->whole_ns;
    if (process_of(walk->index->model, thread)->traced)
        extend(walk, thread, SEGMENT_COMPUTING, before, start_ns > whole_ns ? start_ns : whole_ns);
    extend(walk, thread, SEGMENT_UNKNOWN, NULL, start_ns);
}

/* For a call at whose end the walk is. Returns the thread to go on with. */
static thread_id cross_call(struct walk *walk, const struct indexed_call *call)
{
    uint64_t woken_ns = call->woken_ns < call->end_ns ? call->woken_ns : call->end_ns - 1;
    thread_id waker = call->waker ? wait_index_thread(walk->index, call->waker, woken_ns) : 0;
    if (waker && call->is_lock && walk->depth < MAX_NESTED_LOCKS) {
        uint64_t start_ns = call->start_ns;
        raise_to(&start_ns, floor_of(walk));
        walk->detours[walk->depth++] = (struct detour){call->thread, start_ns};
        return waker;
    }
    if (waker && !call->is_lock) {
        lower_to(&woken_ns, process_of(walk->index->model, waker)->end_ns);
        extend(walk, call->thread, SEGMENT_WAKING, call, woken_ns);
        return waker;
    }
    extend(walk, call->thread, call->needs_waker ? SEGMENT_UNEXPLAINED : SEGMENT_ASLEEP, call,
           call->start_ns);
    return call->thread;
}

/* Goes back by one call or one gap. Returns the thread to go on with. */
static thread_id step_back(struct walk *walk, thread_id thread)
{
    uint64_t now_ns = walk->builder.reached_ns;
    const struct indexed_call *call = wait_index_call_before(walk->index, thread, now_ns);
    if (call && call->end_ns == now_ns)
        return cross_call(walk, call);
    if (call && call->end_ns > now_ns) {
        extend(walk, thread, SEGMENT_ASLEEP, call, call->start_ns);
    } else if (call) {
        cross_gap(walk, thread, call, call->end_ns);
    } else {
        cross_gap(walk, thread, NULL, walk->index->model->threads.items[thread].start_ns);
        thread_id creator = map_get(&walk->index->creators, thread);
        if (creator)
            return creator;
        extend(walk, thread, SEGMENT_UNKNOWN, NULL, 0);
    }
    return thread;
}

static void walk_back(struct model *model, const struct wait_index *index,
                      struct path_builder builder, thread_id thread)
{
    struct walk walk = {index, builder, .depth = 0};
    /* In a damaged trace, two threads may have started each other. */
    for (size_t left = 4 * (index->calls.count + model->threads.count);
         left && walk.builder.reached_ns > builder.goal.since_ns; left--)
        thread = walk.builder.reached_ns <= floor_of(&walk) ? walk.detours[--walk.depth].waiter
                                                            : step_back(&walk, thread);
    path_finish(&walk.builder, model);
}

void path_walk_stalls(struct model *model, const struct stalled_turn *turns, size_t count)
{
    if (!count)
        return;
    VEC(struct span_of_time) spans = {0};
    for (const struct stalled_turn *turn = turns; turn < turns + count; turn++)
        VEC_PUSH(&spans, (struct span_of_time){turn->start_ns, turn->end_ns});
    struct wait_index index;
    wait_index_build(&index, model, spans.items, count, MAX_CALLS_FOR_STALLS);
    for (const struct stalled_turn *turn = turns; turn < turns + count; turn++) {
        struct model_segment goal = {model->threads.items[turn->thread].process, LEADS_TO_STALL,
                                     .since_ns = turn->start_ns};
        walk_back(model, &index, (struct path_builder){goal, .reached_ns = turn->end_ns},
                  turn->thread);
    }
    wait_index_free(&index);
    VEC_FREE(&spans);
}

/* The main thread of the last program that ran with this pid before that time, or 0. */
static thread_id main_thread_of(const struct model *model, int32_t pid, uint64_t time_ns)
{
    thread_id found = 0;
    for (thread_id id = 1; id < model->threads.count; id++) {
        const struct model_process *process = process_of(model, id);
        if (process->pid == pid && process->start_ns < time_ns &&
            process->timeline_pid == model->threads.items[id].tid)
            found = id;
    }
    return found;
}

static bool accepts_connections(const struct model *model, process_id process)
{
    VEC_EACH (total, &model->totals.call_totals)
        if (total->process == process && total->traits & TRAIT_ACCEPTS)
            return true;
    return false;
}

static const struct indexed_call *last_reply(const struct wait_index *index, process_id process,
                                             struct span_of_time span)
{
    const struct indexed_call *last = NULL;
    VEC_EACH (call, &index->calls)
        if (call->is_reply && index->model->threads.items[call->thread].process == process &&
            call->start_ns > span.start_ns && call->start_ns <= span.end_ns &&
            (!last || call->start_ns > last->start_ns))
            last = call;
    return last;
}

static bool is_fine_enough(const struct model *model, struct path path, struct span_of_time span)
{
    uint64_t step_ns = path_step_ns(model, span.end_ns);
    if (path.count)
        raise_to(&step_ns, path_length_ns(path) / (path.items->leads_to == LEADS_TO_ROOTS_END
                                                       ? ROOT_PATH_SEGMENTS
                                                       : OTHER_PATH_SEGMENTS));
    return path.count && (span.end_ns - span.start_ns) / MIN_STEPS_IN_RANGE >= step_ns;
}

void path_walk_range(struct model *model, int32_t pid, uint64_t start_ns, uint64_t end_ns)
{
    if (model->processes.count < 2 || !model->run.has_wakers)
        return;
    struct path old = path_to_end(model, pid);
    int32_t root_pid = model->processes.items[!pid && old.count ? old.items->owner : 1].pid;
    thread_id thread = main_thread_of(model, pid ? pid : root_pid, end_ns);
    process_id owner = model->threads.items[thread].process;
    struct span_of_time span = {start_ns, end_ns};
    raise_to(&span.start_ns, model->processes.items[path_first_image(model, owner)].start_ns);
    lower_to(&span.end_ns, model->processes.items[owner].end_ns);
    bool is_server = accepts_connections(model, owner);
    if (!thread || span.start_ns >= span.end_ns || (!is_server && is_fine_enough(model, old, span)))
        return;

    struct wait_index index;
    wait_index_build(&index, model, &(struct span_of_time){span.start_ns, UINT64_MAX}, 1, SIZE_MAX);
    const struct indexed_call *reply = is_server ? last_reply(&index, owner, span) : NULL;
    /* A wait that outlasts the range is explained by whatever ended it later. */
    const struct indexed_call *last = wait_index_call_before(&index, thread, span.end_ns);
    struct path_builder builder = {
        {owner, pid && pid != root_pid ? LEADS_TO_END : LEADS_TO_ROOTS_END,
         .since_ns = span.start_ns},
        .reached_ns = reply                                ? reply->end_ns
                      : last && last->end_ns > span.end_ns ? last->end_ns
                                                           : span.end_ns};
    if (reply || !is_fine_enough(model, old, span)) {
        pid = model->processes.items[owner].pid;
        VEC_KEEP_IF(segment, &model->segments,
                    segment->leads_to == LEADS_TO_STALL ||
                        model->processes.items[segment->owner].pid != pid);
        walk_back(model, &index, builder, reply ? reply->thread : thread);
    }
    wait_index_free(&index);
}
