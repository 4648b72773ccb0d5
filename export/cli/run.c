/* `libtrace run`. It stays as the program's parent, so that after a crash it can wait for the
 * trace. */
#include <unistd.h>

#include "export/cli/commands.h"
#include "export/run/child.h"
#include "export/run/program.h"
#include "export/run/run_recording.h"
#include "preload/format/output_name.h"
#include "preload/format/settings.h"
#include "symbolize/base/memory.h"

static void prepend_to(const char *variable, const char *entry)
{
    const char *others = getenv(variable);
    char *value = others && *others ? xasprintf("%s:%s", entry, others) : xstrdup(entry);
    setenv(variable, value, true);
    free(value);
}

static bool add_preload(struct error *error)
{
    char *library = program_find_library(error);
    if (!library)
        return false;
    if (strchr(library, ' ')) {
        /* LD_PRELOAD cannot quote, but the search path can hold spaces. */
        *strrchr(library, '/') = '\0';
        prepend_to("LD_LIBRARY_PATH", library);
        prepend_to("LD_PRELOAD", "libtrace.so");
    } else {
        prepend_to("LD_PRELOAD", library);
    }
    free(library);
    return true;
}

/* Otherwise %e would be the name of this command. */
static void name_output_after(const char *program)
{
    struct settings settings;
    settings_load(&settings, environ, NULL);
    char pattern[SETTING_TEXT_BYTES];
    struct text text = text_in(pattern, sizeof pattern);
    output_pattern_fix_program(settings.output, lbasename(program), &text);
    if (!text.cut)
        setenv("LIBTRACE_OUTPUT", pattern, true);
}

/* A program that cannot be traced may start others that can. They need a root that lasts as long as
 * it does, so its process is traced first as `libtrace exec`. The caller frees the list. */
static char **words_for_exec(const struct arguments *arguments, char *command)
{
    char **words = xcalloc(arguments->count + 4, sizeof *words);
    memcpy(words, (char *[]){command, "exec", "--"}, 3 * sizeof *words);
    memcpy(words + 3, arguments->operands, arguments->count * sizeof *words);
    name_output_after(arguments->operands[0]);
    return words;
}

static bool prepare_program(struct job *job, const struct arguments *arguments)
{
    char *command =
        program_check(arguments->operands[0]) == PROGRAM_WITHOUT_GLIBC ? program_own_path() : NULL;
    char **words = command ? words_for_exec(arguments, command) : NULL;
    bool prepared = child_prepare(job, words ? words : arguments->operands);
    free(words);
    free(command);
    return prepared;
}

static int run(const struct arguments *arguments)
{
    struct error error;
    if (!command_export_settings(&command_run, arguments, &error) || !add_preload(&error))
        return command_fail(&error);
    char *recording = run_recording_create();
    setenv(RECORDING_VARIABLE, recording ? recording : RECORDING_OFF, true);

    int status = STATUS_CANNOT_RUN;
    struct job job;
    if (prepare_program(&job, arguments)) {
        int fd = recording ? run_recording_open(recording) : -1;
        siginfo_t end = child_run(&job, fd);
        if (fd >= 0)
            run_recording_await_trace(fd, recording);
        status = child_end_like(&end);
    } else if (recording) {
        unlink(recording);
    }
    free(recording);
    return status;
}

static int exec(const struct arguments *arguments)
{
    child_execute(arguments->operands);
}

const struct command command_exec = {.name = "exec",
                                     .operands = "CMD...",
                                     .min_operands = 1,
                                     .max_operands = -1,
                                     .runs_program = true,
                                     .run = exec};

const struct command command_run = {
    .name = "run",
    .operands = "[--] CMD...",
    .purpose = "Traces CMD and its children, and passes on its exit status and signals.\n"
               "Each flag is also a variable: --min-heap-size is LIBTRACE_MIN_HEAP_SIZE.",
    .example = "libtrace run --exact -o app.pftrace -- ./app input.txt",
    .min_operands = 1,
    .max_operands = -1,
    .runs_program = true,
    .takes_settings = true,
    .run = run,
};
