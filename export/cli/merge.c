#include "export/trace/merge.h"

#include <errno.h>

#include "export/arguments/destination.h"
#include "export/base/output.h"
#include "export/base/progress.h"
#include "export/base/terminal.h"
#include "export/cli/commands.h"

static bool write_merged(struct merge *merge, const char *path, struct error *error)
{
    struct output output;
    if (!output_open(&output, path, error))
        return false;
    int status;
    if (merge_write(merge, output.stream, &status, error))
        return output_close(&output, status, error);
    struct error ignored;
    output_close(&output, -ECANCELED, &ignored);
    return false;
}

static int run(const struct arguments *arguments)
{
    struct error error;
    const char *path = flag_value(arguments, "output");
    if (!path) {
        fail(&error, "merge needs -o FILE; see libtrace merge --help");
        return command_fail(&error);
    }
    if (!destination_check_perfetto(path, arguments->operands, &error))
        return command_fail(&error);

    struct merge merge;
    progress_show("reading the traces");
    bool done = merge_prepare(&merge, arguments->operands, arguments->count, &error);
    progress_show("writing the merged trace");
    done = done && write_merged(&merge, path, &error);
    progress_end();
    for (size_t i = 0; done && i < merge.inputs.count; i++)
        if (merge.inputs.items[i].damaged)
            terminal_say("%s is incomplete, and so is the merged trace",
                         merge.inputs.items[i].path);
    merge_free(&merge);
    return done ? STATUS_DONE : command_fail(&error);
}

const struct command command_merge = {
    .name = "merge",
    .operands = "TRACE...",
    .purpose = "Makes one timeline of several runs, ranks or hosts, aligned by the wall clock.",
    .example = "libtrace merge libtrace-app-*.pftrace -o job.pftrace",
    .min_operands = 1,
    .max_operands = -1,
    .flags =
        (const struct flag[]){
            {"output", 'o', "FILE", "Where the merged trace goes; - for standard output."}, {0}},
    .run = run,
};
