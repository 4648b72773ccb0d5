#include "export/analysis/coverage.h"
#include "export/arguments/destination.h"
#include "export/arguments/range_flags.h"
#include "export/arguments/traces.h"
#include "export/base/output.h"
#include "export/base/progress.h"
#include "export/base/terminal.h"
#include "export/cli/commands.h"
#include "export/formats/formats.h"
#include "symbolize/base/memory.h"

/* Each has one of the two kinds of writer. */
static const struct format {
    const char *name;
    int (*write)(const struct model *model, FILE *out);
    int (*write_profile)(const struct model *model, const struct measure *measure, FILE *out);
    enum perfetto_parts parts;
    bool binary;
} formats[] = {
    {"chrome", formats_write_chrome, NULL, PERFETTO_EVERYTHING, false},
    {"pprof", NULL, formats_write_pprof, PERFETTO_TOTALS, true},
    {"folded", NULL, formats_write_folded, PERFETTO_TOTALS, false},
    {"memory", formats_write_memory, NULL, PERFETTO_TOTALS, false},
};

#define FORMAT_NAMES "chrome, pprof, folded or memory"
#define DEFAULT_PROFILE "peak"

static char profile_help[256];

static void list_profiles(void)
{
    char *end = profile_help;
    MEASURES_EACH (measure, profile)
        end = stpcpy(stpcpy(end, end > profile_help ? ", " : ""), measure->profile.name);
    stpcpy(end, "; by default " DEFAULT_PROFILE ".");
}

struct request {
    const struct format *format;
    const struct measure *measure;
    const char *capture, *path;
    struct range_request range;
};

static const struct format *format_named(const char *name, struct error *error)
{
    for (size_t i = 0; name && i < ARRAY_SIZE(formats); i++)
        if (!strcmp(formats[i].name, name))
            return &formats[i];
    if (name)
        fail(error, "--format takes " FORMAT_NAMES ", not '%s'", name);
    else
        fail(error, "export needs --format: " FORMAT_NAMES);
    return NULL;
}

static bool choose_profile(struct request *request, const char *name, struct error *error)
{
    MEASURES_EACH (measure, profile)
        if (!strcmp(measure->profile.name, name ? name : DEFAULT_PROFILE))
            request->measure = measure;
    if (!request->measure)
        fail(error, "--profile takes %.*s, not '%s'", (int)strcspn(profile_help, ";"), profile_help,
             name);
    return request->measure;
}

static bool parse(const struct arguments *arguments, struct request *request, struct error *error)
{
    const char *profile = flag_value(arguments, "profile"), *path = flag_value(arguments, "output");
    *request = (struct request){format_named(flag_value(arguments, "format"), error), NULL,
                                flag_value(arguments, "capture"), .path = path ? path : "-"};
    if (!request->format || !choose_profile(request, profile, error) ||
        !range_flags_read(arguments, &request->range, error))
        return false;
    bool is_heap = request->format->write_profile ? source_is_heap(request->measure->source)
                                                  : request->format->parts == PERFETTO_TOTALS;
    if (request->range.is_given && is_heap)
        return fail(error, "the heap's figures cannot be narrowed with --from or --to; choose a "
                           "--profile of time or I/O, or --format chrome");
    if (profile && !request->format->write_profile)
        return fail(error, "--profile is for pprof and folded, not for %s", request->format->name);
    if (request->capture && request->format->parts != PERFETTO_TOTALS)
        return fail(error, "--capture is for totals, not for %s", request->format->name);
    return true;
}

static void warn(const struct model *model, const struct request *request)
{
    VEC_EACH (note, &model->notes)
        if (note->kind == NOTE_DAMAGE)
            terminal_say("%s", model_string(model, note->message));
    range_warn(model);
    if (!request->format->write_profile)
        return;
    struct coverage coverage = coverage_of(model, 0);
    enum source_need needs = sources[request->measure->source].needs;
    if (needs == NEEDS_SCAN && (coverage.unscanned || !coverage.scanned))
        terminal_say("%s not scanned: %s", coverage.scanned ? "some processes were" : "the run was",
                     coverage.reason);
    else if (!model->run.has_samples && needs == NEEDS_SAMPLES)
        terminal_say("the run has no CPU samples, so its computing is missing; run it with --cpu");
    else if (!measure_next(model, request->measure, &(struct tally){0}))
        terminal_say("the trace has nothing for --profile %s", request->measure->profile.name);
}

static bool export_model(struct model *model, const struct request *request, struct error *error)
{
    const struct format *format = request->format;
    if (request->capture && !model_narrow_to_capture(model, request->capture))
        return fail(error, "the trace has no capture tagged '%s'", request->capture);
    struct output output;
    bool has_command_lines = format->parts == PERFETTO_EVERYTHING;
    if (!(has_command_lines ? output_open : output_open_shareable)(&output, request->path, error))
        return false;
    if (output.temporary_path)
        progress_show("writing");
    else
        progress_end(); /* the output may be on this terminal */
    int status = format->write ? format->write(model, output.stream)
                               : format->write_profile(model, request->measure, output.stream);
    progress_end();
    if (!output_close(&output, status, error))
        return false;
    warn(model, request);
    return true;
}

static int run(const struct arguments *arguments)
{
    struct error error;
    struct request request;
    if (!parse(arguments, &request, &error))
        return command_fail(&error);
    char *trace = trace_path(arguments->operands[0], &error);
    struct model model;
    bool done =
        trace &&
        destination_check(request.path, request.format->binary, (char *[]){trace, NULL}, &error) &&
        (request.range.is_given ? range_load(trace, request.range.range, &model, &error)
                                : trace_load(trace, request.format->parts, &model, &error));
    if (done) {
        done = export_model(&model, &request, &error);
        model_free(&model);
    }
    free(trace);
    return done ? STATUS_DONE : command_fail(&error);
}

const struct command command_export = {
    .name = "export",
    .operands = "[TRACE]",
    .purpose = "Converts a trace for other tools: Chrome's viewer, pprof, flame graphs or scripts.",
    .example = "libtrace export --format folded --profile lock | flamegraph.pl > locks.svg",
    .max_operands = 1,
    .flags =
        (const struct flag[]){
            {"format", 0, "NAME", FORMAT_NAMES " (statistics as JSON)."},
            {"profile", 0, "NAME", profile_help},
            {"capture", 0, "TAG", "Only the totals of the captures with this tag."},
            RANGE_FLAGS,
            {"output", 'o', "FILE", "Where it goes; by default, or with -, standard output."},
            {0}},
    .complete_help = list_profiles,
    .reads_traces = true,
    .run = run,
};
