/* `libtrace run`. It stays as the program's parent, so that after a crash it can wait for the
 * trace. */
#include <fcntl.h>
#include <inttypes.h>
#include <sys/random.h>
#include <unistd.h>

#include "export/base/terminal.h"
#include "export/cli/commands.h"
#include "export/recording/mailbox.h"
#include "export/recording/users.h"
#include "export/run/child.h"
#include "export/run/program.h"
#include "export/watch/convert.h"
#include "preload/format/shared.h"
#include "symbolize/base/memory.h"

enum { POLL_NS = 20000000, STALL_POLLS = 250 };

static bool apply_flags(const struct arguments *arguments, struct error *error)
{
    struct settings checked;
    settings_init(&checked);
    VEC_EACH (given, &arguments->flags) {
        const struct setting_spec *spec = &setting_specs[given->flag - command_flags(&command_run)];
        const char *value = !*given->value && spec->type == SETTING_SWITCH ? "1" : given->value;
        if (!settings_set(&checked, spec, value))
            return fail(error, "--%s accepts %s, not '%s'", given->flag->name, spec->accepts,
                        value);
        setenv(spec->name, value, true);
    }
    return true;
}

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

static char *choose_recording(void)
{
    struct settings settings;
    settings_load(&settings, environ, NULL); /* the library complains about bad ones */
    char *here = getcwd(NULL, 0);
    const char *folders[MAX_RECORDING_FOLDERS];
    size_t count = settings_recording_folders(&settings, environ, here ? here : "", folders), i = 0;
    while (i < count && access(folders[i], W_OK | X_OK) != 0)
        i++;
    const char *folder = folders[i < count ? i : 0];
    uint64_t random = (uint64_t)getpid();
    (void)!getrandom(&random, sizeof random, GRND_NONBLOCK);
    bool relative = *folder != '/' && here;
    char *value =
        xasprintf("%c%s%s%s/" RECORDING_PREFIX "%016" PRIx64 RECORDING_SUFFIX, RECORDING_NEW,
                  relative ? here : "", relative ? "/" : "", folder, random);
    free(here);
    return value;
}

static bool wait_for_watcher(struct mailbox *mailbox)
{
    uint32_t heartbeat = mailbox->heartbeat;
    for (int idle = 0; !mailbox->root_reported && idle < STALL_POLLS; idle++) {
        if (!recording_has_watcher(mailbox))
            return mailbox->root_reported;
        mailbox_wait(&mailbox->root_reported, 0, POLL_NS);
        idle = heartbeat == mailbox->heartbeat ? idle : 0;
        heartbeat = mailbox->heartbeat;
    }
    return true;
}

/* We convert in the watcher's place if it was killed along with the program, or if as pid 1 we are
 * about to take it, and the rest of the tree, with us. */
static void see_to_trace(const char *recording)
{
    struct recording_file file;
    struct error error;
    if (!recording_open_path(&file, recording, O_RDWR | O_NOFOLLOW, &error))
        return;
    bool reported = wait_for_watcher(&file.header->mailbox);
    bool ends_tree = getpid() == 1 && recording_in_use(&file);
    if (!reported || ends_tree) {
        struct code code = {0};
        char *trace = convert_default_path(&file);
        struct conversion conversion = {
            .path = trace,
            .tree_ended = ends_tree || !recording_in_use(&file),
            .summary = reported || file.header->settings.quiet ? NULL : stderr};
        recording_note_clock(file.header, recording_clock_now(&file));
        if (!convert(&file, &code, &conversion, &error))
            terminal_say("%s; the recording is kept in %s", error.message, recording);
        else if (conversion.tree_ended)
            convert_remove_recording(&file, recording);
        free(trace);
        code_free(&code);
    }
    recording_close(&file);
}

static int run(const struct arguments *arguments)
{
    struct error error;
    if (!apply_flags(arguments, &error) || !add_preload(&error))
        return command_fail(&error);
    program_warn_if_untraceable(arguments->operands[0]);
    char *recording = choose_recording();
    setenv(RECORDING_VARIABLE, recording, true);

    int status = STATUS_CANNOT_RUN;
    pid_t program = child_start(arguments->operands);
    if (program > 0) {
        siginfo_t end = child_wait(program);
        see_to_trace(recording + 1);
        status = child_end_like(program, &end);
    }
    free(recording);
    return status;
}

const struct command command_run = {
    .name = "run",
    .operands = "[--] CMD...",
    .purpose = "Traces CMD and its children, and passes on its exit status and signals.\n"
               "Each flag is also a variable: --min-heap-size is LIBTRACE_MIN_HEAP_SIZE.",
    .example = "libtrace run --exact -o app.pftrace -- ./app input.txt",
    .min_operands = 1,
    .max_operands = -1,
    .runs_program = true,
    .run = run,
};
