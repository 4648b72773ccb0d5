/* Folded stacks, for flamegraph.pl and speedscope: "process;outer;inner weight" lines. */
#include <inttypes.h>

#include "export/base/terminal.h"
#include "export/formats/formats.h"
#include "symbolize/base/memory.h"

struct line {
    process_id process;
    stack_id stack;
    uint64_t weight;
};

/* Level 0 is the process's name, and then come the functions, outermost first. */
static string_id name_at(const struct model *model, const struct line *sample, uint32_t level)
{
    if (!level)
        return model->processes.items[sample->process].name;
    const struct model_stack *stack = &model->stacks.items[sample->stack];
    return model->frames.items[model->stack_frames.items[stack->first + stack->depth - level]]
        .function;
}

static uint32_t depth_of(const struct model *model, const struct line *sample)
{
    return model->stacks.items[sample->stack].depth;
}

static int compare_lines(const void *left, const void *right, void *context)
{
    const struct model *model = context;
    uint32_t left_depth = depth_of(model, left), right_depth = depth_of(model, right);
    for (uint32_t level = 0; level <= left_depth && level <= right_depth; level++) {
        string_id a = name_at(model, left, level), b = name_at(model, right, level);
        if (a != b)
            return strcmp(model_string(model, a), model_string(model, b));
    }
    return COMPARE(left_depth, right_depth);
}

/* The format has no quoting, so a name must not hold a separator or a line's end. */
static char *clean_name(const char *name)
{
    char *clean = NULL;
    size_t size;
    FILE *stream = open_memstream(&clean, &size);
    if (stream)
        terminal_put(*name ? name : "[unknown]", stream);
    if (!stream || fclose(stream))
        xmalloc_failed(strlen(name));
    for (char *separator = clean; (separator = strchr(separator, ';'));)
        *separator = ':';
    return clean;
}

static void write_line(const struct model *model, const struct line *sample, char **clean_names,
                       FILE *out)
{
    for (uint32_t level = 0; level <= depth_of(model, sample); level++) {
        string_id name = name_at(model, sample, level);
        if (!clean_names[name])
            clean_names[name] = clean_name(model_string(model, name));
        if (level)
            fputc(';', out);
        fputs(clean_names[name], out);
    }
    fprintf(out, " %" PRIu64 "\n", sample->weight);
}

int formats_write_folded(const struct model *model, const struct measure *measure, FILE *out)
{
    VEC(struct line) samples = {0};
    struct tally tally = {0};
    for (uint64_t weight; (weight = measure_next(model, measure, &tally));)
        VEC_PUSH(&samples, (struct line){tally.process, tally.stack, weight});
    char **clean_names = xcalloc(model->strings.count, sizeof *clean_names);
    if (samples.count)
        qsort_r(samples.items, samples.count, sizeof *samples.items, compare_lines, (void *)model);
    VEC_EACH (sample, &samples) {
        if (sample < VEC_LAST(&samples) && !compare_lines(sample, sample + 1, (void *)model))
            sample[1].weight += sample->weight;
        else
            write_line(model, sample, clean_names, out);
    }
    for (size_t i = 0; i < model->strings.count; i++)
        free(clean_names[i]);
    free(clean_names);
    VEC_FREE(&samples);
    return formats_flush(out);
}
