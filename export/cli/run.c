/* `libtrace run`. It stays as the program's parent, so that after a crash it can wait for the
 * trace. */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/random.h>
#include <sys/wait.h>
#include <unistd.h>

#include "export/base/memory.h"
#include "export/base/terminal.h"
#include "export/cli/commands.h"
#include "export/cli/program.h"
#include "export/watch/convert.h"
#include "export/watch/mailbox.h"
#include "preload/recording/shared.h"

enum { STATUS_CANNOT_RUN = 126, STATUS_NOT_FOUND = 127, POLL_NS = 20000000, STALL_POLLS = 250 };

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

static bool add_preload(struct error *error)
{
    char *library = program_find_library(error);
    if (!library)
        return false;
    /* LD_PRELOAD cannot quote, but the search path can hold spaces. */
    const char *variable = "LD_PRELOAD", *entry = library;
    for (int round = strchr(library, ' ') ? 0 : 1; round < 2; round++) {
        if (round == 0) {
            *strrchr(library, '/') = '\0';
            variable = "LD_LIBRARY_PATH";
        }
        const char *others = getenv(variable);
        char *value = others && *others ? xasprintf("%s:%s", entry, others) : xstrdup(entry);
        setenv(variable, value, true);
        free(value);
        variable = "LD_PRELOAD";
        entry = "libtrace.so";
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

static void become_program(char **words, const sigset_t *mask, void (*on_child)(int))
{
    prctl(PR_SET_PDEATHSIG, SIGKILL); /* the one signal that we cannot pass on */
    signal(SIGCHLD, on_child);
    sigprocmask(SIG_SETMASK, mask, NULL);
    execvp(words[0], words);
    int cause = errno;
    terminal_say("cannot run %s: %s", words[0], strerror(cause));
    _exit(cause == ENOENT ? STATUS_NOT_FOUND : STATUS_CANNOT_RUN);
}

/* A program that suspends itself must give the terminal back to the shell, which sees only us. */
static void stop_with(pid_t program)
{
    siginfo_t stop = {0};
    if (waitid(P_PID, program, &stop, WSTOPPED | WNOHANG) != 0 || !stop.si_pid)
        return;
    /* SIGSTOP may be a tool's, which will continue the program alone. */
    pid_t group = getpgid(program);
    bool has_terminal = group != getpgrp() && tcgetpgrp(STDERR_FILENO) == group;
    if (stop.si_status == SIGTSTP || has_terminal)
        raise(SIGTSTP); /* the SIGCONT that wakes us is passed on */
}

/* Leaves the program a zombie, so that the watcher can read how it ended. */
static siginfo_t wait_for_program(pid_t program, const sigset_t *passed)
{
    for (;;) {
        siginfo_t info = {0};
        while (waitid(P_ALL, 0, &info, WEXITED | WNOHANG | WNOWAIT) == 0 && info.si_pid) {
            if (info.si_pid == program)
                return info;
            waitpid(info.si_pid, NULL, 0); /* as pid 1 we inherit orphans */
            info.si_pid = 0;
        }
        /* What the terminal sends has reached the program too, unless it hung up on us as leader.
         */
        int number = sigwaitinfo(passed, &info);
        if (number == SIGCHLD)
            stop_with(program);
        if (number > 0 && number != SIGCHLD &&
            (info.si_code <= 0 ? info.si_pid != program
                               : number == SIGHUP && getsid(0) == getpid()))
            kill(program, number);
    }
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
        struct conversion conversion = {trace, trace, ends_tree || !recording_in_use(&file),
                                        reported || file.header->settings.quiet ? NULL : stderr,
                                        false};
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

static int end_like(const siginfo_t *end)
{
    if (end->si_code == CLD_EXITED)
        return end->si_status;
    sigset_t fatal;
    sigemptyset(&fatal);
    sigaddset(&fatal, end->si_status);
    prctl(PR_SET_DUMPABLE, 0); /* the program's core is the one that matters */
    signal(end->si_status, SIG_DFL);
    sigprocmask(SIG_UNBLOCK, &fatal, NULL);
    raise(end->si_status);
    return 128 + end->si_status;
}

/* The program's pipes must close when it closes them. */
static void let_go_of_descriptors(void)
{
#if __GLIBC_PREREQ(2, 34)
    closefrom(STDERR_FILENO + 1);
#else
    for (int fd = STDERR_FILENO + 1, end = getdtablesize(); fd < end && fd < 1 << 16; fd++)
        close(fd);
#endif
    int nothing = open("/", O_PATH);
    dup2(nothing, STDIN_FILENO);
    dup2(nothing, STDOUT_FILENO);
}

static int run(const struct arguments *arguments)
{
    struct error error;
    if (!apply_flags(arguments, &error) || !add_preload(&error))
        return command_fail(&error);
    program_warn_if_untraceable(arguments->operands[0]);
    char *recording = choose_recording();
    setenv(RECORDING_VARIABLE, recording, true);

    sigset_t passed, original;
    sigfillset(&passed);
    for (const int *stop = (const int[]){SIGTSTP, SIGTTIN, SIGTTOU, 0}; *stop; stop++)
        sigdelset(&passed, *stop);
    sigprocmask(SIG_BLOCK, &passed, &original);
    void (*on_child)(int) = signal(SIGCHLD, SIG_DFL);
    pid_t program = fork();
    if (program == 0)
        become_program(arguments->operands, &original, on_child);
    siginfo_t end = {.si_code = CLD_EXITED};
    end.si_status = STATUS_CANNOT_RUN;
    if (program < 0) {
        terminal_say("cannot start %s: %s", arguments->operands[0], strerror(errno));
    } else {
        let_go_of_descriptors();
        end = wait_for_program(program, &passed);
        see_to_trace(recording + 1);
        waitpid(program, NULL, 0);
    }
    free(recording);
    return end_like(&end);
}

const struct command command_run = {
    .name = "run",
    .operands = "[--] CMD...",
    .purpose = "Traces CMD and its children, and passes on its exit status and signals.\n"
               "Each flag is also a variable: --min-heap-size is LIBTRACE_MIN_HEAP_SIZE.",
    .example = "libtrace run --min-heap-size 0 -o app.pftrace -- ./app input.txt",
    .min_operands = 1,
    .max_operands = -1,
    .runs_program = true,
    .run = run,
};
