#include <fcntl.h>
#include <unistd.h>

#include "export/arguments/destination.h"
#include "export/arguments/traces.h"
#include "export/cli/commands.h"
#include "export/recording/users.h"
#include "export/watch/convert.h"
#include "preload/format/recording_folders.h"
#include "symbolize/base/memory.h"

static char *find_recording(struct error *error)
{
    struct settings settings;
    settings_load(&settings, environ, NULL);
    const char *folders[MAX_RECORDING_FOLDERS];
    size_t count = recording_folders_list(&settings, environ, folders);
    return newest_file(folders, count, RECORDING_SUFFIX, error);
}

static bool recover(char *path, const char *output, bool keep, struct error *error)
{
    struct recording_file file;
    if ((output && !destination_check(output, true, (char *[]){path, NULL}, error)) ||
        !recording_open_path(&file, path, O_RDONLY, error))
        return false;
    struct code code = {0};
    char *trace = output ? xstrdup(output) : convert_default_path(&file);
    struct conversion conversion = {
        .path = trace, .tree_ended = !recording_in_use(&file), .summary = stderr};
    struct error cause;
    bool written =
        convert(&file, &code, &conversion, &cause) || fail(error, "%s: %s", path, cause.message);
    if (written && conversion.tree_ended && !keep && !recording_is_watched(&file))
        convert_remove_recording(&file, path);
    free(trace);
    code_free(&code);
    recording_close(&file);
    return written;
}

static int run(const struct arguments *arguments)
{
    struct error error;
    char *path = arguments->count ? xstrdup(arguments->operands[0]) : find_recording(&error);
    /* One that the user named is theirs to remove; one that we found would be found for ever. */
    bool done = path && recover(path, flag_value(arguments, "output"), arguments->count, &error);
    free(path);
    return done ? STATUS_DONE : command_fail(&error);
}

const struct command command_recover = {
    .name = "recover",
    .operands = "[RECORDING]",
    .purpose =
        "Converts a recording that was left behind.\n"
        "Without RECORDING it takes the newest in the recording folder, and then removes it.",
    .example = "libtrace recover /tmp/libtrace-5f0c1d2e3a4b6789.recording -o app.pftrace",
    .max_operands = 1,
    .flags = (const struct flag[]){{"output", 'o', "FILE",
                                    "Where the trace goes; by default where the run wanted it."},
                                   {0}},
    .run = run,
};
