#include "export/arguments/destination.h"
#include "export/arguments/traces.h"
#include "export/base/output.h"
#include "export/base/progress.h"
#include "export/base/terminal.h"
#include "export/cli/commands.h"
#include "export/trace/resymbolize.h"
#include "symbolize/base/memory.h"

static void describe_module(const struct model *model, const struct module_outcome *outcome)
{
    static const char *const reasons[] = {[SYMBOL_OK] = "no debug file was found",
                                          [SYMBOL_MISSING] = "the file was not found",
                                          [SYMBOL_BROKEN] = "the file is not usable ELF",
                                          [SYMBOL_REPLACED] = "the file is another build"};
    const struct model_module *module = &model->modules.items[outcome->module];
    const char *path = model_string(model, module->path);
    if (outcome->improved)
        terminal_say("%s: %zu of %zu addresses gained a name or a line%s", path, outcome->improved,
                     outcome->lacking,
                     module->build_id ? "" : "; with no build-id, the file could not be checked");
    else if (outcome->unnamed && strchr(path, '/'))
        terminal_say("%s: %zu without a name: %s (build-id %s)", path, outcome->unnamed,
                     reasons[outcome->status],
                     module->build_id ? model_string(model, module->build_id) : "unknown");
}

static bool rewrite(struct model *model, const char *path, const char *destination,
                    struct error *error)
{
    if (model->run.partial && !destination)
        return fail(error, "%s is damaged, so it is not replaced; name another file with -o", path);
    module_outcomes outcomes = resymbolize(model);
    progress_end();
    bool improved = false;
    VEC_EACH (outcome, &outcomes) {
        describe_module(model, outcome);
        improved |= outcome->improved != 0;
    }
    VEC_FREE(&outcomes);
    if (!improved)
        terminal_say("found no new names for %s", path);
    if (!improved && !destination)
        return true;
    struct output output;
    progress_show("writing the trace");
    return output_open(&output, destination ? destination : path, error) &&
           output_close(&output, perfetto_write(model, output.stream), error);
}

static int run(const struct arguments *arguments)
{
    struct error error;
    const char *output = flag_value(arguments, "output");
    if (output && !destination_check_perfetto(output, NULL, &error))
        return command_fail(&error);
    struct model model;
    model_init(&model);
    char *path = trace_path(arguments->operands[0], &error);
    progress_show("reading the trace");
    bool done = path && perfetto_read(path, PERFETTO_EVERYTHING, &model, &error) &&
                rewrite(&model, path, output, &error);
    model_free(&model);
    free(path);
    return done ? STATUS_DONE : command_fail(&error);
}

const struct command command_symbolize = {
    .name = "symbolize",
    .operands = "[TRACE]",
    .purpose = "Adds the names and lines that the traced machine lacked.\n"
               "A file is used only if its build-id is the recorded one.",
    .example = "libtrace symbolize app.pftrace --debug-dir build/ -o named.pftrace",
    .max_operands = 1,
    .flags = (const struct flag[]){{"output", 'o', "FILE",
                                    "Where the new trace goes; by default it replaces TRACE."},
                                   {0}},
    .reads_traces = true,
    .run = run,
};
