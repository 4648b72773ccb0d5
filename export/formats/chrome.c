/* Chrome's trace event JSON, from which Perfetto imports what it does from a .pftrace. */
#include <inttypes.h>
#include <math.h>

#include "export/base/json.h"
#include "export/formats/chrome_ids.h"
#include "export/formats/formats.h"
#include "export/model/timeline.h"
#include "export/overview/slices.h"
#include "symbolize/base/memory.h"

enum { NS_PER_US = 1000, FRAME_TEXT_BYTES = 4096 };

struct stack_node {
    uint32_t parent;
    frame_id frame;
};

struct chrome {
    const struct model *model;
    FILE *out;
    struct json value; /* never inside a container, so it writes bare values */
    bool has_event;
    struct chrome_ids ids;

    /* `stackFrames` is a tree, which grows as events use stacks. */
    VEC(struct stack_node) nodes;
    struct map children; /* parent << 32 | frame */
    uint32_t *leaves;    /* by stack */
};

/* ---- The parts of an event ---- */

static void put_text(struct chrome *chrome, const char *before, const char *text)
{
    fputs(before, chrome->out);
    json_string(&chrome->value, NULL, text);
}

/* Perfetto v47 multiplies a double by 1000 and rounds down, which turns 1.001 into 1000 ns. A tenth
 * of a nanosecond more keeps such a value whole. */
static void put_time(struct chrome *chrome, const char *key, uint64_t ns)
{
    bool shrinks = (double)ns / NS_PER_US * NS_PER_US < (double)ns;
    fprintf(chrome->out, ",\"%s\":%" PRIu64 ".%03u%s", key, ns / NS_PER_US,
            (unsigned)(ns % NS_PER_US), shrinks ? "1" : "");
}

static void open_event(struct chrome *chrome, char phase, int32_t pid, int32_t tid)
{
    fprintf(chrome->out, "%s\n{\"ph\":\"%c\",\"pid\":%d,\"tid\":%d", chrome->has_event ? "," : "",
            phase, pid, tid);
    chrome->has_event = true;
}

static void open_thread_event(struct chrome *chrome, char phase, thread_id thread, uint64_t time_ns)
{
    open_event(chrome, phase, chrome->ids.pids[chrome->model->threads.items[thread].process],
               chrome->ids.tids[thread]);
    put_time(chrome, "ts", time_ns);
}

static uint32_t leaf_of(struct chrome *chrome, stack_id id)
{
    if (chrome->leaves[id])
        return chrome->leaves[id];
    const struct model_stack *stack = &chrome->model->stacks.items[id];
    uint32_t node = 0;
    for (uint32_t level = stack->depth; level--;) {
        frame_id frame = chrome->model->stack_frames.items[stack->first + level];
        struct stack_node *child =
            VEC_AT_KEY(&chrome->nodes, &chrome->children, (uint64_t)node << 32 | frame,
                       (struct stack_node){node, frame});
        node = child - chrome->nodes.items + 1;
    }
    return chrome->leaves[id] = node;
}

static void put_frame(struct chrome *chrome, const char *before, frame_id frame)
{
    char text[FRAME_TEXT_BYTES];
    model_describe_frame(chrome->model, frame, text, sizeof text);
    put_text(chrome, before, text);
}

static void put_args(struct chrome *chrome, const struct model_event *event,
                     const struct args *args)
{
    const struct model *model = chrome->model;
    const char *separator = "";
    fputs(",\"args\":{", chrome->out);
    frame_id caller = model->stacks.items[event->stack].caller;
    if (caller) {
        put_frame(chrome, "\"caller\":", caller);
        separator = ",";
    }
    for (uint32_t left = event->arg_mask; left; left &= left - 1) {
        enum arg arg = __builtin_ctz(left);
        enum arg_type type = arg_specs[arg].type;
        uint64_t value = args->values[arg];
        if (type == ARG_IS_FLOW || arg == ARG_CATEGORY)
            continue;
        fprintf(chrome->out, "%s\"%s\":", separator, arg_specs[arg].name);
        separator = ",";
        if (type == ARG_IS_STRING)
            json_string(&chrome->value, NULL, model_string(model, value));
        else if (type == ARG_IS_POINTER)
            json_unsigned(&chrome->value, NULL, value);
        else
            json_signed(&chrome->value, NULL, (int64_t)value);
    }
    fputc('}', chrome->out);
}

/* ---- Events ---- */

static void write_name(struct chrome *chrome, const char *kind, int32_t pid, int32_t tid,
                       const char *name)
{
    open_event(chrome, 'M', pid, tid);
    put_text(chrome, ",\"name\":", kind);
    put_text(chrome, ",\"args\":{\"name\":", name);
    fputs("}}", chrome->out);
}

static void write_names(struct chrome *chrome)
{
    const struct model *model = chrome->model;
    for (process_id id = 1; id < model->processes.count; id++) {
        char *label = model_process_label(model, id, chrome->ids.pids[id]);
        write_name(chrome, "process_name", chrome->ids.pids[id], chrome->ids.pids[id], label);
        free(label);
    }
    for (thread_id id = 1; id < model->threads.count; id++) {
        const struct model_thread *thread = &model->threads.items[id];
        if (thread->name)
            write_name(chrome, "thread_name", chrome->ids.pids[thread->process],
                       chrome->ids.tids[id], model_string(model, thread->name));
    }
}

/* Viewers call a counter "NAME KEY", so the last word of its name becomes the key. The format has
 * no counters of threads: there, the key says which. */
static void write_counter(struct chrome *chrome, const struct model_counter *counter)
{
    char *name = xstrdup(model_string(chrome->model, counter->name)), *space = strrchr(name, ' ');
    char of_thread[32];
    const char *key = "value";
    if (counter->thread) {
        snprintf(of_thread, sizeof of_thread, "(tid %d)", chrome->ids.tids[counter->thread]);
        key = of_thread;
    } else if (space) {
        *space = '\0';
        key = space + 1;
    }
    VEC_EACH (point, &counter->points) {
        open_event(chrome, 'C', chrome->ids.pids[counter->process],
                   chrome->ids.pids[counter->process]);
        put_time(chrome, "ts", point->time_ns);
        put_text(chrome, ",\"name\":", name);
        put_text(chrome, ",\"args\":{", key);
        fputc(':', chrome->out);
        if (isfinite(point->value))
            json_double(&chrome->value, NULL, point->value);
        else /* JSON has no such numbers, but Perfetto reads these strings. */
            fprintf(chrome->out, "\"%f\"", point->value);
        fputs("}}", chrome->out);
    }
    free(name);
}

/* An arrow binds to the slice or instant that was written just before it. Its id is a string,
 * because Perfetto v58 drops an arrow whose id is a number above 2^63 - 1. */
static void write_flow(struct chrome *chrome, const struct model_event *event,
                       const struct args *args, enum arg end)
{
    if (!(args->present >> end & 1))
        return;
    open_thread_event(chrome, end == ARG_FLOW_OUT ? 's' : 'f', event->thread, event->start_ns);
    fprintf(chrome->out, ",\"cat\":\"flow\",\"name\":\"flow\",\"id\":\"0x%" PRIx64 "\"%s}",
            args->values[end], end == ARG_FLOW_IN ? ",\"bp\":\"e\"" : "");
}

static void write_event(struct chrome *chrome, const struct model_event *event,
                        const struct args *args, char phase)
{
    const struct model *model = chrome->model;
    open_thread_event(chrome, phase, event->thread, event->start_ns);
    if (phase == 'X')
        put_time(chrome, "dur", event->duration_ns);
    else if (phase == 'i')
        fputs(",\"s\":\"t\"", chrome->out);
    put_text(chrome, ",\"cat\":",
             args->present >> ARG_CATEGORY & 1 ? model_string(model, args->values[ARG_CATEGORY])
                                               : category_name(event->category));
    put_text(chrome, ",\"name\":", model_string(model, event->name));
    if (event->stack)
        fprintf(chrome->out, ",\"sf\":%" PRIu32, leaf_of(chrome, event->stack));
    put_args(chrome, event, args);
    fputc('}', chrome->out);
    write_flow(chrome, event, args, ARG_FLOW_IN);
    write_flow(chrome, event, args, ARG_FLOW_OUT);
}

/* A slice with children gets a begin and an end, unless a child starts with it: viewers order
 * events that start together by their durations, which only complete events have. */
static char phase_of(const struct model_event *event, const struct model_event *next)
{
    if (event->duration_ns < 0)
        return event->duration_ns == DURATION_INSTANT ? 'i' : 'B';
    bool encloses = next && next->start_ns < model_event_end_ns(event);
    return encloses && next->start_ns > event->start_ns ? 'B' : 'X';
}

static void write_end(struct chrome *chrome, thread_id thread, uint64_t time_ns)
{
    open_thread_event(chrome, 'E', thread, time_ns);
    fputc('}', chrome->out);
}

static void write_events(struct chrome *chrome)
{
    struct timeline next;
    timeline_open(&next, chrome->model);
    VEC(uint64_t) ends = {0};
    for (bool more = timeline_next(&next); more && !ferror(chrome->out);) {
        struct model_event event = next.event;
        struct args args = *next.args;
        more = timeline_next(&next);
        bool is_last = !more || next.event.thread != event.thread;
        while (ends.count && *VEC_LAST(&ends) <= event.start_ns)
            write_end(chrome, event.thread, ends.items[--ends.count]);
        char phase = phase_of(&event, is_last ? NULL : &next.event);
        write_event(chrome, &event, &args, phase);
        if (phase == 'B' && event.duration_ns >= 0)
            VEC_PUSH(&ends, model_event_end_ns(&event));
        while (is_last && ends.count)
            write_end(chrome, event.thread, ends.items[--ends.count]);
    }
    VEC_FREE(&ends);
    timeline_close(&next);
}

/* ---- The Overview ---- */

static void write_order(struct chrome *chrome, const char *kind, int32_t pid, int32_t tid,
                        int place)
{
    open_event(chrome, 'M', pid, tid);
    fprintf(chrome->out, ",\"name\":\"%s\",\"args\":{\"sort_index\":%d}}", kind, place);
}

static void write_overview_slice(struct chrome *chrome, const char *category,
                                 const struct overview_slice *slice)
{
    put_time(chrome, "ts", slice->start_ns);
    put_time(chrome, "dur", slice->end_ns - slice->start_ns);
    put_text(chrome, ",\"cat\":", category);
    put_text(chrome, ",\"name\":", slice->name);
    if (slice->stack)
        fprintf(chrome->out, ",\"sf\":%" PRIu32, leaf_of(chrome, slice->stack));
    fputs(",\"args\":{", chrome->out);
    for (uint32_t i = 0; i < slice->arg_count; i++) {
        fprintf(chrome->out, "%s\"%s\":", i ? "," : "", slice->args[i].name);
        if (slice->args[i].text)
            json_string(&chrome->value, NULL, slice->args[i].text);
        else
            json_signed(&chrome->value, NULL, slice->args[i].number);
    }
    fputs("}}", chrome->out);
}

/* The format has no folders, so it is a process, with a thread for each lane. */
static void write_overview(struct chrome *chrome, const struct findings *findings)
{
    struct overview_track tracks[OVERVIEW_TRACKS];
    overview_tracks_build(chrome->model, findings, tracks);
    int32_t pid = chrome_ids_invent(&chrome->ids);
    write_name(chrome, "process_name", pid, pid, OVERVIEW_NAME);
    write_order(chrome, "process_sort_index", pid, pid, -1);
    int place = 0;
    for (const struct overview_track *track = tracks; track < tracks + OVERVIEW_TRACKS; track++) {
        int32_t *tids = xcalloc(track->lanes, sizeof *tids);
        for (uint32_t lane = 0; lane < track->lanes; lane++) {
            tids[lane] = chrome_ids_invent(&chrome->ids);
            write_name(chrome, "thread_name", pid, tids[lane], track->name);
            write_order(chrome, "thread_sort_index", pid, tids[lane], place++);
        }
        VEC_EACH (slice, &track->slices) {
            open_event(chrome, 'X', pid, tids[slice->lane]);
            write_overview_slice(chrome, track->category, slice);
        }
        free(tids);
    }
    overview_tracks_free(tracks);
}

/* ---- The whole ---- */

/* Each weighs the nanoseconds that it stands for. */
static void write_samples(struct chrome *chrome)
{
    const struct model *model = chrome->model;
    VEC_EACH (sample, &model->samples) {
        fprintf(chrome->out, "%s\n{\"name\":\"cpu-clock\",\"tid\":%d",
                sample > model->samples.items ? "," : "", chrome->ids.tids[sample->thread]);
        put_time(chrome, "ts", sample->time_ns);
        fprintf(chrome->out, ",\"sf\":%" PRIu32 ",\"weight\":%" PRIu32 "}",
                leaf_of(chrome, sample->stack), sample->ns);
    }
}

static void write_stack_frames(struct chrome *chrome)
{
    const struct model *model = chrome->model;
    for (size_t i = 0; i < chrome->nodes.count; i++) {
        const struct stack_node *node = &chrome->nodes.items[i];
        string_id module = model->modules.items[model->frames.items[node->frame].module].path;
        fprintf(chrome->out, "%s\n\"%zu\":{", i ? "," : "", i + 1);
        put_frame(chrome, "\"name\":", node->frame);
        put_text(chrome, ",\"category\":", lbasename(model_string(model, module)));
        if (node->parent)
            fprintf(chrome->out, ",\"parent\":\"%" PRIu32 "\"", node->parent);
        fputc('}', chrome->out);
    }
}

static void write_metadata(const struct model *model, FILE *out)
{
    const struct model_process *root = &model->processes.items[model->processes.count > 1 ? 1 : 0];
    struct json json = {.out = out};
    json_object(&json, NULL);
    json_string(&json, "command", model_string(model, root->command_line));
    json_string(&json, "host", model_string(model, root->host));
    json_string(&json, "settings", model_string(model, model->run.settings));
    json_unsigned(&json, "lost_events", model->run.lost_events);
    json_unsigned(&json, "lost_stacks", model->run.lost_stacks);
    json_bool(&json, "partial", model->run.partial);
    json_array(&json, "notes");
    VEC_EACH (note, &model->notes)
        json_string(&json, NULL, model_string(model, note->message));
    json_finish(&json);
}

int formats_write_chrome_with(const struct model *model, const struct findings *findings, FILE *out)
{
    struct chrome chrome = {
        .model = model,
        .out = out,
        .value = {.out = out},
        .leaves = xcalloc(model->stacks.count, sizeof *chrome.leaves),
    };
    chrome_ids_assign(&chrome.ids, model);
    fputs("{\"traceEvents\":[", out);
    write_names(&chrome);
    write_overview(&chrome, findings);
    VEC_EACH (counter, &model->counters)
        write_counter(&chrome, counter);
    write_events(&chrome);
    VEC_EACH (sample, &model->samples)
        leaf_of(&chrome, sample->stack);
    fputs("\n],\n\"displayTimeUnit\":\"ns\",\n\"stackFrames\":{", out);
    write_stack_frames(&chrome);
    fputs("\n},\n\"metadata\":", out);
    write_metadata(model, out);
    /* Last, since some readers stop at a key that they do not know. */
    if (model->samples.count) {
        fputs(",\"samples\":[", out);
        write_samples(&chrome);
        fputs("\n]", out);
    }
    fputs("}\n", out);

    chrome_ids_free(&chrome.ids);
    free(chrome.leaves);
    VEC_FREE(&chrome.nodes);
    map_free(&chrome.children);
    return formats_flush(out);
}

int formats_write_chrome(const struct model *model, FILE *out)
{
    struct findings findings;
    findings_build(model, NULL, &findings);
    int status = formats_write_chrome_with(model, &findings, out);
    findings_free(&findings);
    return status;
}
