#include "export/overview/slices.h"

#include "export/analysis/path/parts.h"
#include "export/base/numbers.h"
#include "export/overview/labels.h"
#include "symbolize/base/memory.h"

static void add_text(struct overview_slice *slice, const char *name, const char *text)
{
    if (text && *text)
        slice->args[slice->arg_count++] = (struct overview_arg){.name = name, .text = text};
}

static void add_number(struct overview_slice *slice, const char *name, int64_t number)
{
    slice->args[slice->arg_count++] = (struct overview_arg){.name = name, .number = number};
}

/* A model may be narrowed to a part of its run. Returns false if the slice is outside that. */
static bool fit(const struct model *model, struct overview_slice *slice, uint64_t start_ns,
                uint64_t end_ns)
{
    raise_to(&end_ns, start_ns);
    raise_to(&start_ns, model->run.start_ns);
    lower_to(&end_ns, model->run.end_ns);
    slice->start_ns = start_ns;
    slice->end_ns = end_ns;
    return start_ns <= end_ns;
}

static void add_finding(const struct model *model, const struct finding *finding,
                        struct overview_track *track)
{
    const struct model_process *process = &model->processes.items[finding->process];
    struct overview_slice slice = {0};
    if (!(finding->end_ns && fit(model, &slice, finding->start_ns, finding->end_ns)) &&
        !(finding->process && fit(model, &slice, process->start_ns, process->end_ns)))
        fit(model, &slice, model->run.start_ns, model->run.end_ns);
    /* These come by the dozen, and a lane for each would push the processes off the screen. */
    if (finding_is_minor(model, finding))
        slice.start_ns = slice.end_ns;
    const struct rule *rule = finding_rule(finding);
    const struct model_frame *frame = &model->frames.items[finding->frame];
    slice.name = concat(rule->label, "  ", finding->message, NULL);
    slice.stack = finding->stacks.count ? finding->stacks.items->stack : 0;
    add_text(&slice, "kind", finding_kind_names[finding->kind]);
    add_text(&slice, "function", model_string(model, frame->function));
    add_text(&slice, "file", lbasename(model_string(model, frame->file)));
    if (frame->line)
        add_number(&slice, "line", frame->line);
    add_text(&slice, "message", finding->message);
    add_text(&slice, "advice", finding_advice(finding));
    if (process->pid)
        add_number(&slice, "pid", process->pid);
    VEC_PUSH(&track->slices, slice);
}

static void add_process(struct labels *labels, process_id id, struct overview_track *track)
{
    const struct model *model = labels->model;
    const struct model_process *process = &model->processes.items[id];
    struct overview_slice slice = {0};
    if (process->is_group || !fit(model, &slice, process->start_ns, process->end_ns))
        return;
    slice.name = labels_name(labels, id);
    add_number(&slice, "pid", process->pid);
    add_text(&slice, "end", process_end_names[process->end]);
    if (process->end == END_EXIT || process->end == END_SIGNAL)
        add_number(&slice, process->end == END_EXIT ? "status" : "signal", process->end_code);
    add_text(&slice, "command", model_string(model, process->command_line));
    if (process->rank >= 0) {
        add_number(&slice, "rank", process->rank);
        add_text(&slice, "host", model_string(model, process->host));
    }
    VEC_PUSH(&track->slices, slice);
}

/* One thread's short segments in a row are one slice, which is named after most of it. */
static struct path next_stretch(struct path rest, uint64_t short_ns)
{
    struct path stretch = {rest.items, 1};
    for (const struct model_segment *next = rest.items + 1;
         stretch.count < rest.count && next->process == next[-1].process &&
         next->thread == next[-1].thread && next->start_ns == next[-1].end_ns;
         next++, stretch.count++)
        if (path_length_ns(stretch) >= short_ns &&
            (next->end_ns - next->start_ns >= short_ns ||
             next[-1].end_ns - next[-1].start_ns >= short_ns))
            break;
    return stretch;
}

static void push_or_prolong(struct overview_track *track, struct overview_slice slice)
{
    enum { TID_ARG = 1 };
    struct overview_slice *last = track->slices.count ? VEC_LAST(&track->slices) : NULL;
    if (last && last->args[TID_ARG].number == slice.args[TID_ARG].number &&
        !strcmp(last->name, slice.name)) {
        last->end_ns = slice.end_ns;
        free(slice.name);
    } else {
        VEC_PUSH(&track->slices, slice);
    }
}

static void add_stretch(const struct program *program, struct path stretch, const frame_id *callers,
                        struct overview_track *track)
{
    const struct model *model = program->model;
    struct path_parts parts = path_parts_of(program, stretch, callers);
    struct overview_slice slice = {0};
    if (parts.list.count &&
        fit(model, &slice, stretch.items->start_ns, stretch.items[stretch.count - 1].end_ns)) {
        const struct path_part *part = parts.list.items;
        char *what = path_part_describe(model, part);
        slice.name = reconcat(what, model_string(model, part->program), ", ", what, NULL);
        slice.stack = part->stack;
        add_number(&slice, "pid", model->processes.items[part->process].pid);
        add_number(&slice, "tid", model->threads.items[part->thread].tid);
        add_text(&slice, "function", frame_name(model, part->frame));
        add_text(&slice, "call", model_string(model, part->call));
        push_or_prolong(track, slice);
    }
    VEC_FREE(&parts.list);
}

static void add_path(const struct model *model, struct overview_track *track)
{
    enum { SHORT_PARTS_OF_PATH = 100 };
    struct path rest = path_to_end(model, 0);
    uint64_t short_ns = path_length_ns(rest) / SHORT_PARTS_OF_PATH;
    struct program program;
    program_init(&program, model);
    frame_id *callers = path_blame_calls(&program, rest);
    for (size_t done = 0; rest.count;) {
        struct path stretch = next_stretch(rest, short_ns);
        add_stretch(&program, stretch, callers + done, track);
        done += stretch.count;
        rest = (struct path){rest.items + stretch.count, rest.count - stretch.count};
    }
    free(callers);
    program_free(&program);
}

/* Until the lanes are dealt out, `lane` is the order in which the slices were added. */
static int compare_starts(const void *left, const void *right)
{
    const struct overview_slice *a = left, *b = right;
    return a->start_ns != b->start_ns ? COMPARE(a->start_ns, b->start_ns)
                                      : COMPARE(a->lane, b->lane);
}

struct ending {
    uint64_t time_ns;
    size_t place;
};

static int compare_endings(const void *left, const void *right)
{
    const struct ending *a = left, *b = right;
    return a->time_ns != b->time_ns ? COMPARE(a->time_ns, b->time_ns) : COMPARE(a->place, b->place);
}

/* A slice takes the lane that was freed last, so a program follows the one that it replaced. */
static void deal_lanes(struct overview_track *track)
{
    VEC_EACH (slice, &track->slices)
        slice->lane = slice - track->slices.items;
    VEC_SORT(&track->slices, compare_starts);
    struct overview_slice *slices = track->slices.items;
    VEC(struct ending) endings = {0};
    for (size_t place = 0; place < track->slices.count; place++)
        VEC_PUSH(&endings, (struct ending){slices[place].end_ns, place});
    VEC_SORT(&endings, compare_endings);

    VEC(uint32_t) free_lanes = {0};
    const struct ending *next = endings.items;
    for (size_t place = 0; place < endings.count; place++) {
        for (; next->place < place && next->time_ns <= slices[place].start_ns; next++)
            VEC_PUSH(&free_lanes, slices[next->place].lane);
        slices[place].lane =
            free_lanes.count ? free_lanes.items[--free_lanes.count] : track->lanes++;
    }
    VEC_FREE(&free_lanes);
    VEC_FREE(&endings);
}

void overview_tracks_build(const struct model *model, const struct findings *findings,
                           struct overview_track tracks[OVERVIEW_TRACKS])
{
    tracks[OVERVIEW_FINDINGS] = (struct overview_track){
        "Findings", "finding",
        .description = "Each fault, over the time that it covers. Select one for the function to "
                       "fix; `libtrace report` says more."};
    tracks[OVERVIEW_PROCESSES] = (struct overview_track){
        "Processes", "process",
        .description = "Each process, from its start to its end. Select one for its pid and "
                       "command; the group with that pid has its calls."};
    tracks[OVERVIEW_PATH] = (struct overview_track){
        "Critical path", "path",
        .description = "What the end waited for: each thread here was woken by the one before. "
                       "Speeding up anything else does not end the run sooner."};
    add_path(model, &tracks[OVERVIEW_PATH]);
    VEC_EACH (finding, &findings->list)
        add_finding(model, finding, &tracks[OVERVIEW_FINDINGS]);
    struct labels labels = {.model = model};
    for (process_id id = 1; id < model->processes.count; id++)
        add_process(&labels, id, &tracks[OVERVIEW_PROCESSES]);
    labels_free(&labels);
    for (int track = 0; track < OVERVIEW_TRACKS; track++)
        deal_lanes(&tracks[track]);
}

void overview_tracks_free(struct overview_track tracks[OVERVIEW_TRACKS])
{
    for (int track = 0; track < OVERVIEW_TRACKS; track++) {
        VEC_EACH (slice, &tracks[track].slices)
            free(slice->name);
        VEC_FREE(&tracks[track].slices);
    }
}

process_id overview_main_process(const struct model *model, const struct findings *findings)
{
    VEC_EACH (finding, &findings->list)
        if (!finding_rule(finding)->is_caveat && !finding_is_minor(model, finding))
            return finding->process;
    const struct model_process *processes = model->processes.items;
    process_id busiest = 0;
    for (process_id id = 1; id < model->processes.count; id++)
        if (!processes[id].is_group &&
            (!busiest || processes[id].cpu_ns > processes[busiest].cpu_ns))
            busiest = id;
    return busiest;
}
