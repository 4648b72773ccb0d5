/* Commands for a tree that is running. They reach it through its recording alone. */
#include <unistd.h>

#include "export/arguments/destination.h"
#include "export/base/terminal.h"
#include "export/cli/commands.h"
#include "export/recording/find.h"
#include "export/watch/convert.h"
#include "export/watch/watchers_scans.h"
#include "preload/format/shared.h"
#include "symbolize/base/memory.h"

static char *unused_snapshot_name(const char *pid)
{
    for (int number = 1;; number++) {
        char *name = xasprintf("libtrace-%s-snapshot-%d.pftrace", pid, number);
        if (access(name, F_OK) != 0)
            return name;
        free(name);
    }
}

static int snapshot(const struct arguments *arguments)
{
    struct error error;
    struct recording_file file;
    const char *output = flag_value(arguments, "output"), *leaks = flag_value(arguments, "leaks");
    struct settings settings = {0};
    const struct setting_spec *spec = setting_specs;
    while (spec->offset != offsetof(struct settings, leaks))
        spec++;
    if ((leaks && !settings_set(&settings, spec, leaks) &&
         !fail(&error, "--leaks accepts %s, not '%s'", spec->accepts, leaks)) ||
        (output && !destination_check(output, true, NULL, &error)) ||
        !recording_open_by_pid(arguments->operands[0], &file, &error))
        return command_fail(&error);
    char *trace = output ? xstrdup(output) : unused_snapshot_name(arguments->operands[0]);
    struct code code = {0};
    struct scans scans = {0};
    struct conversion conversion = {.path = trace,
                                    .scans = &scans,
                                    .summary = stderr,
                                    .snapshot = settings.leaks == LEAKS_OFF ? SNAPSHOT_WITHOUT_SCANS
                                                : settings.leaks == LEAKS_ALL
                                                    ? SNAPSHOT_WITH_ALL_SCANS
                                                    : SNAPSHOT_WITH_SCANS};
    watchers_scans_fetch(&file, conversion.snapshot, &scans);
    bool written = convert(&file, &code, &conversion, &error);
    free(trace);
    scans_free(&scans);
    code_free(&code);
    recording_close(&file);
    return written ? STATUS_DONE : command_fail(&error);
}

static int set_paused(const struct arguments *arguments, bool paused)
{
    struct error error;
    struct recording_file file;
    if (!recording_open_by_pid(arguments->operands[0], &file, &error))
        return command_fail(&error);
    if (recording_scope(file.header).paused == paused) {
        terminal_say("recording was already %s", paused ? "stopped" : "on");
    } else {
        uint64_t end;
        ref where =
            recording_claim(file.header, sizeof(struct recorded_switch), 0, &end) / REF_BYTES;
        recording_refresh(&file);
        struct recorded_switch *record = recording_record(&file, where, sizeof *record);
        if (record)
            record->time = recording_clock_now(&file).ticks;
        recording_switch(file.header, record, where, paused, 0);
    }
    recording_close(&file);
    return STATUS_DONE;
}

static int start(const struct arguments *arguments)
{
    return set_paused(arguments, false);
}

static int stop(const struct arguments *arguments)
{
    return set_paused(arguments, true);
}

#define ON_ONE_PROCESS .operands = "PID", .min_operands = 1, .max_operands = 1

const struct command command_snapshot = {
    .name = "snapshot",
    ON_ONE_PROCESS,
    .purpose = "Writes the trace so far of a running program, which goes on undisturbed.\n"
               "PID may be any process of the traced tree, or its `libtrace run`.",
    .example = "libtrace snapshot $(pidof server) -o now.pftrace",
    .flags =
        (const struct flag[]){
            {"output", 'o', "FILE", "Where the trace goes; by default a new file here."},
            {"leaks", 0, "NAME",
             "Scan all processes for lost blocks, or none (off), whatever the run's setting."},
            {0}},
    .run = snapshot,
};

const struct command command_start = {
    .name = "start",
    ON_ONE_PROCESS,
    .purpose = "Starts recording in a running traced tree that is paused.",
    .example = "libtrace start $(pidof server)",
    .run = start,
};

const struct command command_stop = {
    .name = "stop",
    ON_ONE_PROCESS,
    .purpose = "Pauses recording in a running traced tree.\nFrees of blocks that were recorded "
               "still count.",
    .example = "libtrace stop $(pidof server)",
    .run = stop,
};
