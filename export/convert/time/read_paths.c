/* The critical paths: each process's list of entries, followed back through its children and the
 * holders of its locks. format/path.h says what the entries mean. */
#include "export/base/numbers.h"
#include "export/convert/base/reader.h"
#include "export/model/path.h"
#include "symbolize/base/memory.h"

enum {
    MIN_STEPS_IN_LIFE = 32, /* a process with fewer is left to the timeline */
    LIFE_PER_DELAY = 16,    /* for ENTRY_REAPED_LATE */
    MAX_NESTED_LOCKS = 64,
};

struct follower {
    struct reader *reader;
    struct path_builder builder;
    /* Where to go on once the holder of a lock has been followed back to the start of its wait. */
    struct detour {
        ref waiter;
        uint64_t start_ns;
    } detours[MAX_NESTED_LOCKS];
    size_t depth;
};

static uint64_t floor_of(const struct follower *follower)
{
    return follower->depth ? follower->detours[follower->depth - 1].start_ns
                           : follower->builder.goal.since_ns;
}

/* Back to `start_ns`, the path was in this entry's thread and call. */
static void extend(struct follower *follower, const struct path_entry *entry, process_id process,
                   enum segment_kind kind, uint64_t start_ns)
{
    struct reader *reader = follower->reader;
    raise_to(&start_ns, floor_of(follower));
    if (!process || start_ns >= follower->builder.reached_ns)
        return;
    const struct reader_call *call = entry->call ? reader_call(reader, entry->call) : NULL;
    path_extend(
        &follower->builder,
        (struct model_segment){.process = process,
                               .thread = reader_thread(reader, process, entry->tid, UINT64_MAX),
                               .start_ns = start_ns,
                               .kind = kind,
                               .call = call ? call->name : 0,
                               .stack = reader_stack(reader, process, entry->stack)});
}

/* A process that was killed, or that still runs, has done more than its path says. */
static void add_unfinished_time(struct follower *follower, process_id id)
{
    struct reader *reader = follower->reader;
    const struct life *life = &reader->lives.items[id];
    VEC_EACH (item, &life->slots) {
        const struct slot *slot = *item;
        const struct event *call = &slot->pending->event;
        if (slot->tid == life->record->pid && !slot->in_handler && slot->pending_count)
            extend(follower, &(struct path_entry){.stack = call->stack, .call = call->call}, id,
                   SEGMENT_ASLEEP, reader_time(reader, call->start));
    }
    extend(follower, &(struct path_entry){0}, id, SEGMENT_COMPUTING,
           reader_time(reader, life->record->path_until));
}

/* Returns the entry that the path goes on with, before the end of a process. */
static ref enter_from_end(struct follower *follower, process_id id)
{
    const struct life *life = &follower->reader->lives.items[id];
    if (!life->record) {
        extend(follower, &(struct path_entry){0}, id, SEGMENT_UNKNOWN,
               follower->reader->model->processes.items[id].start_ns);
        return life->origin ? life->origin->path : life->parents_path;
    }
    if (life->record->ending != RECORDED_EXIT && life->record->ending != RECORDED_EXEC)
        add_unfinished_time(follower, id);
    return life->record->path;
}

/* The last program of the first child that was started at or after this time, or 0. */
static process_id first_child(struct reader *reader, process_id parent, uint64_t time_ns, ref path)
{
    const struct model *model = reader->model;
    process_id id = parent + 1;
    for (process_id end = model->processes.count - model->groups.count; id < end;) {
        process_id middle = id + (end - id) / 2;
        if (model->processes.items[middle].start_ns < time_ns)
            id = middle + 1;
        else
            end = middle;
    }
    while (id < reader->lives.count && model->processes.items[id].parent != parent)
        id++;
    if (id == reader->lives.count)
        return 0;
    reader->lives.items[id].parents_path = path;
    while (reader->lives.items[id].successor > id)
        id = reader->lives.items[id].successor;
    return id;
}

/* The child that a reap waited for, or 0. */
static process_id awaited_child(struct reader *reader, const struct path_entry *entry)
{
    const struct model *model = reader->model;
    uint64_t since_ns = reader_time(reader, entry->start);
    if (!entry->other)
        return first_child(reader, map_get(&reader->processes, entry->process), since_ns,
                           entry->previous);
    const struct recorded_exit *report = reader_record(reader, entry->other, sizeof *report);
    process_id id = report ? map_get(&reader->reaped, entry->other) : 0;
    if (!id || entry->kind == ENTRY_AWAITED)
        return id;
    uint64_t end_ns = model->processes.items[id].end_ns;
    uint64_t life_ns =
        time_between(model->processes.items[path_first_image(model, id)].start_ns, end_ns);
    bool is_prompt =
        entry->kind == ENTRY_REAPED ||
        time_between(end_ns, reader_time(reader, report->time)) <= life_ns / LIFE_PER_DELAY;
    return end_ns >= since_ns && is_prompt ? id : 0;
}

static const struct path_entry *entry_at(struct reader *reader, ref where)
{
    const struct path_entry *entry = reader_record(reader, where, sizeof *entry);
    reader->damaged |= entry && entry->previous >= where;
    return entry && entry->previous < where ? entry : NULL;
}

/* Of the children that ended in one wait, nothing tells which the parent needed. The one that began
 * first is the least likely to have ended then by chance. */
static ref follow_reap(struct follower *follower, const struct path_entry *entry, process_id parent)
{
    struct reader *reader = follower->reader;
    const struct model *model = reader->model;
    process_id chosen = 0;
    ref before = 0;
    for (const struct path_entry *reap = entry;
         reap && reap->kind >= ENTRY_AWAITED && reap->start == entry->start;
         reap = entry_at(reader, before = reap->previous)) {
        process_id child = awaited_child(reader, reap);
        if (child && (!chosen || path_first_image(model, child) < path_first_image(model, chosen)))
            chosen = child;
    }
    if (!chosen)
        return before;
    extend(follower, entry, parent, SEGMENT_WAKING, model->processes.items[chosen].end_ns);
    return enter_from_end(follower, chosen);
}

/* Returns the next entry. */
static ref follow(struct follower *follower, const struct path_entry *entry)
{
    struct reader *reader = follower->reader;
    process_id process = map_get(&reader->processes, entry->process);
    uint64_t start_ns = reader_time(reader, entry->start);
    const struct life *life = &reader->lives.items[process];
    switch (entry->kind) {
    case ENTRY_IMAGE:
        lower_to(&start_ns, reader->model->processes.items[process].start_ns);
        if (life->origin) /* from the exec on, the work counts for the new program */
            lower_to(&start_ns, reader_time(reader, life->origin->end ? life->origin->end
                                                                      : life->origin->start));
        extend(follower, entry, process, SEGMENT_COMPUTING, start_ns);
        return life->origin ? life->origin->path : life->parents_path;
    case ENTRY_BORROWED:
        if (follower->depth == MAX_NESTED_LOCKS || start_ns >= follower->builder.reached_ns)
            return entry->previous;
        raise_to(&start_ns, floor_of(follower));
        follower->detours[follower->depth++] = (struct detour){entry->previous, start_ns};
        return entry->other;
    case ENTRY_AWAITED:
    case ENTRY_REAPED:
    case ENTRY_REAPED_LATE:
        return follow_reap(follower, entry, process);
    default:
        extend(follower, entry, process, entry->kind < ENTRY_IMAGE ? entry->kind : SEGMENT_UNKNOWN,
               start_ns);
        return entry->previous;
    }
}

_Static_assert((int)ENTRY_WAKING == (int)SEGMENT_WAKING, "the first kinds have the same numbers");

static void read_path(struct reader *reader, process_id id, process_id first)
{
    const struct model_process *processes = reader->model->processes.items;
    struct follower follower = {reader,
                                {{id, first == 1 ? LEADS_TO_ROOTS_END : LEADS_TO_END,
                                  .since_ns = processes[first].start_ns},
                                 .reached_ns = processes[id].end_ns},
                                .depth = 0};
    ref where = enter_from_end(&follower, id);
    /* In a damaged recording, the links may go round in a circle. */
    for (uint64_t left = reader->file->body_bytes / sizeof(struct path_entry);
         left && follower.builder.reached_ns > follower.builder.goal.since_ns; left--) {
        const struct path_entry *entry =
            follower.builder.reached_ns > floor_of(&follower) ? entry_at(reader, where) : NULL;
        if (!entry && !follower.depth)
            break;
        where = entry ? follow(&follower, entry) : follower.detours[--follower.depth].waiter;
    }
    extend(&follower, &(struct path_entry){0}, id, SEGMENT_UNKNOWN, 0);
    path_finish(&follower.builder, reader->model);
}

static void mark_critical_threads(struct reader *reader)
{
    const struct model *model = reader->model;
    struct path path = path_to_end(model, 0);
    if (!path_matters(model, path))
        return;
    uint64_t *thread_ns = xcalloc(model->threads.count, sizeof *thread_ns);
    VEC_EACH (segment, &path)
        if ((thread_ns[segment->thread] += segment_sleep_ns(segment)) >=
            path_length_ns(path) / 100 * MIN_CRITICAL_PERCENT)
            *map_slot(&reader->critical_threads, segment->thread) = true;
    free(thread_ns);
}

void read_paths(struct reader *reader)
{
    struct model *model = reader->model;
    const struct recorded_process *root =
        reader->lives.count > 1 ? reader->lives.items[1].record : NULL;
    model->run.has_wakers = reader->version > 1 && root && root->path;
    /* While recording is paused, a wait passes for computing. */
    if (!model->run.has_wakers || reader->header->was_paused || reader->generation)
        return;
    if (reader->header->path_lost)
        return;
    for (process_id id = 1; id < model->processes.count; id++) {
        const struct model_process *process = &model->processes.items[id];
        process_id first = path_first_image(model, id);
        uint64_t life_ns = time_between(model->processes.items[first].start_ns, process->end_ns);
        if (!process->is_group && !reader->lives.items[id].successor &&
            (first == 1 || life_ns / MIN_STEPS_IN_LIFE >= path_step_ns(model, process->end_ns)))
            read_path(reader, id, first);
    }
    mark_critical_threads(reader);
}
