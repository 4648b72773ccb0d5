#include "export/analysis/path/parts.h"

#include "export/analysis/blame/blame.h"
#include "export/base/numbers.h"
#include "preload/format/events.h"
#include "symbolize/base/memory.h"

const char *const path_part_kind_names[] = {[PATH_COMPUTING] = "computing",
                                            [PATH_CALLS] = "calls",
                                            [PATH_WAKING] = "waking",
                                            [PATH_UNKNOWN] = "unknown"};

struct summing {
    const struct program *program;
    struct path_parts parts;
    struct map places;
    struct map computer_places; /* by thread */
    VEC(struct computer {
        struct path_part part; /* all of a thread's computing */
        uint64_t sampled_ns;
    })
    computers;
};

static uint64_t share_of(uint64_t ns, uint64_t part, uint64_t whole)
{
    return whole && part < whole ? (uint64_t)((double)ns * ((double)part / (double)whole))
           : whole               ? ns
                                 : 0;
}

static void add_to(struct path_part *sum, const struct path_part *part)
{
    sum->ns += part->ns;
    sum->threads += part->threads;
    sum->runnable_ns += part->runnable_ns;
    sum->unexplained_ns += part->unexplained_ns;
    if (part->longest_ns <= sum->longest_ns && sum->stack)
        return;
    raise_to(&sum->longest_ns, part->longest_ns);
    sum->frame = part->frame;
    sum->process = part->process;
    sum->thread = part->thread;
    sum->stack = part->stack;
}

static struct path_part emptied(struct path_part part)
{
    part.ns = part.runnable_ns = part.unexplained_ns = part.longest_ns = part.threads = 0;
    return part;
}

/* Calls go by their line, and computing by its function. */
static void add_part(struct summing *summing, struct path_part part)
{
    const struct model *model = summing->program->model;
    uint64_t place = (uint64_t)program_function(summing->program, part.frame) << 32 |
                     (part.call ? model->frames.items[part.frame].line : 0);
    uint64_t key = hash_mix(hash_mix(hash_mix(part.program, part.call), part.kind), place);
    if (part.ns)
        add_to(VEC_AT_KEY(&summing->parts.list, &summing->places, key, emptied(part)), &part);
}

static struct path_part part_of(const struct model *model, const struct model_segment *segment)
{
    static const enum path_part_kind kinds[] = {
        [SEGMENT_COMPUTING] = PATH_COMPUTING, [SEGMENT_CALL] = PATH_CALLS,
        [SEGMENT_ASLEEP] = PATH_CALLS,        [SEGMENT_UNEXPLAINED] = PATH_CALLS,
        [SEGMENT_WAKING] = PATH_WAKING,       [SEGMENT_UNKNOWN] = PATH_UNKNOWN};
    const struct model_process *process = &model->processes.items[segment->process];
    const struct model_time *time =
        segment->thread ? &model->threads.items[segment->thread].time : &process->time;
    uint64_t ns = time_between(segment->start_ns, segment->end_ns);
    bool is_awake = segment->kind == SEGMENT_COMPUTING || segment->kind == SEGMENT_CALL;
    return (struct path_part){
        .kind = kinds[segment->kind],
        .program = model_program_name(process),
        .call = segment->call,
        .ns = ns,
        .runnable_ns = segment->kind == SEGMENT_WAKING ? ns
                       : is_awake
                           ? share_of(ns, time->runnable_ns, time->running_ns + time->runnable_ns)
                           : 0,
        .unexplained_ns = segment->kind == SEGMENT_UNEXPLAINED ? ns : 0,
        .longest_ns = ns,
        .process = segment->process,
        .thread = segment->thread,
        .stack = segment->stack};
}

/* Time outside calls is not all computing: a thread may sleep where there is no hook. */
static void add_computing(struct summing *summing, struct path_part part)
{
    const struct model_time *time = &summing->program->model->threads.items[part.thread].time;
    uint64_t awake_ns = time->running_ns + time->runnable_ns;
    if (time->other_ns > awake_ns && time->other_ns >= SLOW_NS) {
        struct path_part asleep = emptied(part);
        asleep.kind = PATH_UNKNOWN;
        asleep.stack = 0;
        asleep.ns = asleep.longest_ns =
            share_of(part.ns, time->other_ns, time->other_ns + awake_ns);
        add_part(summing, asleep);
        part.runnable_ns = share_of(part.runnable_ns, part.ns - asleep.ns, part.ns);
        part.ns -= asleep.ns;
    }
    struct computer *computer =
        VEC_AT_KEY(&summing->computers, &summing->computer_places,
                   (uint64_t)part.process << 32 | part.thread, (struct computer){emptied(part), 0});
    add_to(&computer->part, &part);
}

/* The computing thread on the path that this is a sample of, or NULL. */
static struct computer *computer_at(const struct summing *summing, struct path path,
                                    const struct model_sample *sample)
{
    size_t low = 0, high = path.count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (path.items[middle].start_ns <= sample->time_ns)
            low = middle + 1;
        else
            high = middle;
    }
    const struct model_segment *segment = low ? &path.items[low - 1] : NULL;
    if (!segment || segment->thread != sample->thread || segment->end_ns < sample->time_ns ||
        segment->kind != SEGMENT_COMPUTING)
        return NULL;
    uint64_t key = (uint64_t)segment->process << 32 | segment->thread;
    return &summing->computers.items[map_get(&summing->computer_places, key) - 1];
}

static void place_computing(struct summing *summing, struct path path)
{
    const struct program *program = summing->program;
    struct computer *computer;
    VEC_EACH (sample, &program->model->samples)
        if ((computer = computer_at(summing, path, sample)))
            computer->sampled_ns += sample->ns;
    VEC_EACH (sample, &program->model->samples) {
        if (!(computer = computer_at(summing, path, sample)))
            continue;
        struct path_part part = computer->part;
        part.runnable_ns = share_of(part.runnable_ns, sample->ns, computer->sampled_ns);
        part.ns = part.longest_ns = share_of(part.ns, sample->ns, computer->sampled_ns);
        part.stack = sample->stack;
        part.frame = program_own_frame(program, sample->stack);
        part.is_sampled = true;
        add_part(summing, part);
    }
    VEC_EACH (unsampled, &summing->computers) {
        struct path_part part = unsampled->part;
        part.frame = program_start_function(program, part.stack);
        part.stack = 0;
        part.threads = 1;
        if (!unsampled->sampled_ns)
            add_part(summing, part);
    }
}

static int largest_first(const void *left, const void *right)
{
    const struct path_part *a = left, *b = right;
    return a->ns != b->ns ? COMPARE(b->ns, a->ns) : COMPARE(a->frame, b->frame);
}

/* A wrapper's calls are on the path for one of its callers, and not for another. */
frame_id *path_blame_calls(const struct program *program, struct path path)
{
    struct blame blame = {.program = program, .scatter = true};
    struct map calls = {0}, stacks = {0};
    VEC_EACH (segment, &path) {
        double ns = (double)time_between(segment->start_ns, segment->end_ns);
        if (!segment->call || !segment->stack)
            continue;
        VEC_PUSH(&blame.suspects,
                 (struct suspect){segment, segment->stack, .weight = ns, .volume = ns});
        *map_slot(&calls, (uint64_t)segment->process << 32 | segment->call) = true;
        *map_slot(&stacks, segment->stack) |= segment->kind != SEGMENT_WAKING;
    }
    VEC_EACH (total, &program->model->totals.call_totals)
        if (map_get(&calls, (uint64_t)total->process << 32 | total->name) &&
            !map_get(&stacks, total->stack))
            VEC_PUSH(&blame.suspects,
                     (struct suspect){.stack = total->stack, .volume = (double)total->total_ns});
    blame_assign(&blame);
    frame_id *callers = xcalloc(path.count + 1, sizeof *callers);
    VEC_EACH (suspect, &blame.suspects)
        if (suspect->row)
            callers[(const struct model_segment *)suspect->row - path.items] = suspect->frame;
    blame_free(&blame);
    map_free(&calls);
    map_free(&stacks);
    return callers;
}

struct path_parts path_parts_of(const struct program *program, struct path path,
                                const frame_id *callers)
{
    struct summing summing = {.program = program};
    frame_id *own_callers = callers ? NULL : path_blame_calls(program, path);
    for (size_t i = 0; i < path.count; i++) {
        struct path_part part = part_of(program->model, &path.items[i]);
        part.frame = (callers ? callers : own_callers)[i];
        summing.parts.ns += part.ns;
        if (part.kind == PATH_COMPUTING)
            add_computing(&summing, part);
        else
            add_part(&summing, part);
    }
    place_computing(&summing, path);
    VEC_SORT(&summing.parts.list, largest_first);
    free(own_callers);
    map_free(&summing.places);
    map_free(&summing.computer_places);
    VEC_FREE(&summing.computers);
    return summing.parts;
}

/* Without samples, all that tells one stage from another is its thread. */
static char *describe_computing(const struct model *model, const struct path_part *part)
{
    const struct model_thread *thread = &model->threads.items[part->thread];
    if (part->is_sampled && part->frame)
        return concat("computing in ", PLACE(model, part->frame, 0), NULL);
    if (!part->thread || thread->tid == model->processes.items[part->process].timeline_pid)
        return xstrdup("computing");
    if (part->frame && !(model->frames.items[part->frame].flags & FRAME_UNNAMED))
        return concat("computing under ", frame_name(model, part->frame), NULL);
    char *text =
        xasprintf("computing in thread %d (%s)", thread->tid, model_string(model, thread->name));
    return part->threads > 1
               ? reconcat(text, text, " and ", COUNT(part->threads - 1), " more", NULL)
               : text;
}

char *path_part_describe(const struct model *model, const struct path_part *part)
{
    if (part->kind == PATH_COMPUTING)
        return describe_computing(model, part);
    if (part->kind == PATH_UNKNOWN)
        return xstrdup(model->processes.items[part->process].traced ? "in what was not recorded"
                                                                    : "running untraced");
    if (!part->call)
        return xstrdup("waiting to start");
    return concat(part->kind == PATH_WAKING ? "waking in " : "in ", model_string(model, part->call),
                  part->frame ? " from " : "", part->frame ? PLACE(model, part->frame, 0) : "",
                  part->unexplained_ns > part->ns / 2 ? " (waker unknown)" : "", NULL);
}
