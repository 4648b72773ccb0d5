/* The three passes of a merge: for the clocks and the order, for the totals, and for
 * the timeline. */
#include "export/trace/merge.h"

#include "export/trace/merge_input.h"
#include "export/trace/perfetto.h"
#include "symbolize/base/memory.h"

static bool has_line(const char *lines, const char *line, size_t length)
{
    for (const char *end; *lines; lines = end + (*end != '\0')) {
        end = strchrnul(lines, '\n');
        if ((size_t)(end - lines) == length && !memcmp(lines, line, length))
            return true;
    }
    return false;
}

static void keep_common_lines(char *lines, const char *others)
{
    char *kept = lines;
    for (size_t step; *lines; lines += step) {
        size_t length = strcspn(lines, "\n");
        step = length + (lines[length] != '\0');
        if (has_line(others, lines, length))
            kept = (char *)memmove(kept, lines, step) + step;
    }
    *kept = '\0';
}

/* Learns each trace's clock and rank, and the settings that all have. */
static bool survey(struct merge *merge, char *const *paths, size_t count, struct error *error)
{
    char *settings = NULL;
    bool usable = true;
    for (size_t i = 0; usable && i < count; i++) {
        struct model model;
        model_init(&model);
        usable = perfetto_read(paths[i], PERFETTO_TOTALS, &model, error);
        int32_t rank = model.processes.count > 1 ? model.processes.items[1].rank : -1;
        VEC_PUSH(&merge->inputs, (struct merge_input){
                                     .path = paths[i], .given = i, .rank = rank, .run = model.run});
        if (settings)
            keep_common_lines(settings, model_string(&model, model.run.settings));
        else
            settings = xstrdup(model_string(&model, model.run.settings));
        model_free(&model);
    }
    merge->model.run.settings = model_add_string(&merge->model, settings);
    free(settings);
    return usable;
}

static int compare_inputs(const void *left, const void *right)
{
    const struct merge_input *a = left, *b = right;
    return a->rank != b->rank ? COMPARE(a->rank, b->rank) : COMPARE(a->given, b->given);
}

/* The clock that started first serves all, so that no time moves below zero. */
static void align(struct merge *merge)
{
    struct model_run *run = &merge->model.run;
    run->start_ns = UINT64_MAX;
    run->realtime_offset_ns = INT64_MAX;
    VEC_EACH (input, &merge->inputs) {
        if (input->run.realtime_offset_ns < run->realtime_offset_ns) {
            run->realtime_offset_ns = input->run.realtime_offset_ns;
            run->monotonic_offset_ns = input->run.monotonic_offset_ns;
        }
    }
    VEC_EACH (input, &merge->inputs)
        input->shift_ns =
            (uint64_t)input->run.realtime_offset_ns - (uint64_t)run->realtime_offset_ns;
}

/* Only a whole reading finds all damage, which the totals must mention. */
static bool add_totals(struct merge *merge, struct merge_input *input, struct error *error)
{
    struct model model;
    model_init(&model);
    bool usable = perfetto_read(input->path, PERFETTO_EVERYTHING, &model, error);
    if (usable) {
        input->process_base = merge->model.processes.count - 1;
        input->thread_base = merge->model.threads.count - 1;
        input->counter_base = merge->model.counters.count;
        input->threads = model.threads.count;
        input->counters = model.counters.count;
        input->damaged = model.run.partial;
        struct translation translation = translation_open(merge, input, &model);
        merge_totals(&translation);
        merge_timeline_starts(&translation);
        remapping_free(&translation.remapping);
    }
    model_free(&model);
    return usable;
}

bool merge_prepare(struct merge *merge, char *const *paths, size_t count, struct error *error)
{
    *merge = (struct merge){0};
    model_init(&merge->model);
    if (!survey(merge, paths, count, error))
        return false;
    VEC_SORT(&merge->inputs, compare_inputs);
    align(merge);
    VEC_EACH (input, &merge->inputs)
        if (!add_totals(merge, input, error))
            return false;
    /* Another host's run may have begun before this monotonic clock did. */
    struct model_run *run = &merge->model.run;
    if (run->monotonic_offset_ns < 0 && -(uint64_t)run->monotonic_offset_ns > run->start_ns)
        run->monotonic_offset_ns = 0;
    return true;
}

static void drop_timeline(struct model *model)
{
    VEC_FREE(&model->events);
    VEC_FREE(&model->arg_values);
    VEC_EACH (counter, &model->counters)
        VEC_FREE(&counter->points);
}

static size_t shared_rows(const struct model *model)
{
    return model->strings.count + model->frames.count + model->stacks.count;
}

/* A run whose descendants outlive its root rewrites its trace, perhaps between our passes. */
static bool load_timeline(struct merge *merge, const struct merge_input *input, struct error *error)
{
    struct model model;
    model_init(&model);
    if (!perfetto_read(input->path, PERFETTO_EVERYTHING, &model, error)) {
        model_free(&model);
        return false;
    }
    size_t rows = shared_rows(&merge->model);
    struct translation translation = translation_open(merge, input, &model);
    bool same = rows == shared_rows(&merge->model) && model.run.end_ns == input->run.end_ns &&
                model.threads.count == input->threads && model.counters.count == input->counters;
    if (same)
        merge_timeline(&translation);
    remapping_free(&translation.remapping);
    model_free(&model);
    return same || fail(error, "%s changed while it was being merged", input->path);
}

bool merge_write(struct merge *merge, FILE *out, int *status, struct error *error)
{
    struct findings findings;
    findings_build(&merge->model, NULL, &findings);
    struct perfetto_stream *stream = perfetto_begin(&merge->model, &findings, out);
    findings_free(&findings);
    bool same = true;
    for (size_t i = 0; same && i < merge->inputs.count && !ferror(out); i++) {
        drop_timeline(&merge->model);
        same = load_timeline(merge, &merge->inputs.items[i], error);
        if (same)
            perfetto_append(stream);
    }
    *status = perfetto_end(stream);
    return same;
}

void merge_free(struct merge *merge)
{
    model_free(&merge->model);
    VEC_FREE(&merge->inputs);
    map_free(&merge->timeline_ids);
}
