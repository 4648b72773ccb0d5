/* `libtrace attach`. A process dies with a tracer that is killed while it makes a call there. So
 * the watcher does all the work, and the end of this command only ends the time. */
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "export/arguments/destination.h"
#include "export/attach/session.h"
#include "export/attach/stopped.h"
#include "export/base/output.h"
#include "export/base/terminal.h"
#include "export/cli/commands.h"
#include "export/proc/files.h"
#include "preload/format/output_name.h"
#include "preload/format/shared.h"
#include "symbolize/base/memory.h"

static bool parse_pid(const char *text, pid_t *pid, struct error *error)
{
    int64_t number;
    struct thread_status status;
    if (!value_parse_integer((struct span){text, strlen(text)}, &number) || number <= 0 ||
        number > INT_MAX)
        return fail(error, "'%s' is not a process id", text);
    if (!STOPPED_IS_SUPPORTED)
        return fail(error, "attaching works only on x86-64; start the program with `libtrace run`");
    if (!proc_is_ours())
        return fail(error, "attaching needs a /proc of this pid namespace; mount one");
    if (!status_read((pid_t)number, &status))
        return fail(error, "there is no process %s", text);
    *pid = status.process;
    return *pid != getpid() || fail(error, "process %s is this command", text);
}

static bool parse_duration(const char *text, int64_t *ns, struct error *error)
{
    if (!text)
        return true;
    char *with_unit = concat(text, text[strspn(text, "0123456789.")] ? "" : "s", NULL);
    bool is_good = value_parse_duration((struct span){with_unit, strlen(with_unit)}, ns) && *ns > 0;
    free(with_unit);
    return is_good || fail(error, "--for accepts a time such as 30, 500ms or 10m, not '%s'", text);
}

/* Found out now, and not after the attach. */
static bool name_output(struct attach_order *order, struct error *error)
{
    static char path[RECORDING_PATH_BYTES];
    char program[32], host[HOST_NAME_MAX + 1] = "", name[RECORDING_PATH_BYTES];
    proc_read(order->pid, "comm", program, sizeof program);
    for (char *letter = program; *letter; letter++)
        *letter = (char)(*letter == '\n' ? '\0' : *letter == '/' ? '_' : *letter);
    gethostname(host, sizeof host - 1);
    struct output_facts facts = {program,    host,   order->pid, order->settings.rank,
                                 time(NULL), environ};
    struct text text = text_in(name, sizeof name);
    output_pattern_expand(order->settings.output, &facts, &text);
    char *folder = *name == '/' ? NULL : getcwd(NULL, 0);
    text = text_in(path, sizeof path);
    TEXT_ADD(&text, folder ? folder : "", folder && folder[1] ? "/" : "", name);
    free(folder);
    order->output_path = path;
    folder = xstrndup(path, lbasename(path) - path);
    bool may_write = access(path, W_OK) == 0 || access(*folder ? folder : ".", W_OK) == 0 ||
                     fail(error, "cannot write %s: %s", path, strerror(errno));
    free(folder);
    return may_write && destination_check(path, true, NULL, error);
}

static void say(const char *message)
{
    terminal_say("%s", message);
}

static _Noreturn void be_watcher(struct attach_order *order, const int ends[2])
{
    struct error error;
    setsid();
    order->command_fd = fcntl(ends[0], F_DUPFD_CLOEXEC, WATCHER_RECORDING_FD + 1);
    close(ends[0]);
    close(ends[1]);
    _exit(session_run(order, &error) ? STATUS_DONE : command_fail(&error));
}

/* The first signal ends the time. After a second we wait no longer, and the watcher goes on. */
static int await_watcher(pid_t watcher, int time_fd, pid_t pid)
{
    sigset_t awaited;
    sigemptyset(&awaited);
    for (const int *number = (const int[]){SIGCHLD, SIGINT, SIGTERM, SIGHUP, 0}; *number;
         number++) {
        struct sigaction action;
        if (sigaction(*number, NULL, &action) == 0 &&
            (*number != SIGHUP || action.sa_handler != SIG_IGN))
            sigaddset(&awaited, *number);
    }
    int status;
    while (waitpid(watcher, &status, WNOHANG) == 0) {
        int number = sigwaitinfo(&awaited, NULL);
        if (number < 0 || number == SIGCHLD)
            continue;
        if (time_fd < 0)
            return 128 + number;
        close(time_fd);
        time_fd = -1;
    }
    if (WIFEXITED(status))
        return WEXITSTATUS(status);
    terminal_say("the watcher was killed, so process %d may still be recording; "
                 "`libtrace attach --for 1ms %d` detaches",
                 pid, pid);
    return STATUS_BAD_USE;
}

static int attach(const struct arguments *arguments)
{
    struct error error;
    struct attach_order order = {0};
    if (!command_export_settings(&command_attach, arguments, &error))
        return command_fail(&error);
    settings_load(&order.settings, environ, say);
    if (!parse_duration(flag_value(arguments, "for"), &order.duration_ns, &error) ||
        !parse_pid(arguments->operands[0], &order.pid, &error) || !name_output(&order, &error))
        return command_fail(&error);
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, NULL);
    signal(SIGCHLD, SIG_DFL);
    int ends[2];
    pid_t watcher = pipe2(ends, O_CLOEXEC) == 0 ? fork() : -1;
    if (watcher < 0 && !fail(&error, "cannot start the watcher: %s", strerror(errno)))
        return command_fail(&error);
    if (watcher == 0)
        be_watcher(&order, ends);
    return await_watcher(watcher, ends[1], order.pid);
}

const struct command command_attach = {
    .name = "attach",
    .operands = "PID",
    .purpose = "Traces a process that is already running, until Ctrl-C, and then lets it go on.\n"
               "It takes the flags of `libtrace run`.",
    .example = "libtrace attach --for 30s -o now.pftrace $(pidof server)",
    .min_operands = 1,
    .max_operands = 1,
    .flags =
        (const struct flag[]){
            {"for", 0, "TIME", "Detach after this long; a bare number is seconds."}, {0}},
    .takes_settings = true,
    .run = attach,
};
