#include "export/run/child.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "export/base/terminal.h"
#include "export/proc/optional_call.h"
#include "export/proc/probe.h"
#include "export/run/relay.h"
#include "export/run/title.h"

/* Nothing tells us when the program changes its group or closes its stderr, so we look: often at
 * first, when programs mostly do it. */
enum { SHORTEST_NAP_MS = 1, LONGEST_NAP_MS = 100 };

void child_execute(char **words)
{
    execvp(words[0], words);
    int cause = errno;
    terminal_say("cannot run %s: %s", words[0], strerror(cause));
    _exit(cause == ENOENT ? STATUS_NOT_FOUND : STATUS_CANNOT_RUN);
}

/* ---- Descriptors. The program's pipes must close when it closes them. ---- */

static int open_placeholder(void)
{
    return open("/", O_PATH | O_CLOEXEC);
}

/* So that nothing of ours gets the number of a closed one. */
static void fill_standard_descriptors(void)
{
    int fd;
    while ((fd = open_placeholder()) >= 0 && fd <= STDERR_FILENO)
        continue;
    close(fd);
}

static void let_go_of(int fd)
{
    close(fd);
    fill_standard_descriptors();
}

static void close_other_descriptors(void)
{
#if __GLIBC_PREREQ(2, 34)
    closefrom(STDERR_FILENO + 1);
#else
    for (int fd = STDERR_FILENO + 1, end = getdtablesize(); fd < end && fd < 1 << 16; fd++)
        close(fd);
#endif
}

/* ---- The program's life ---- */

/* The program waits for the end of a pipe, whose other end becomes our standard input. */
static void await_release(const int go_ahead[2])
{
    close(go_ahead[1]);
    (void)!read(go_ahead[0], &(char){0}, 1);
    close(go_ahead[0]);
}

/* systemd's sockets and watchdog are only for the process that it started. */
static void take_over_pid(pid_t started)
{
    static const char *const names[] = {"LISTEN_PID", "WATCHDOG_PID"};
    char own[16];
    snprintf(own, sizeof own, "%d", getpid());
    for (size_t i = 0; i < sizeof names / sizeof *names; i++) {
        const char *value = getenv(names[i]);
        if (value && strtol(value, NULL, 10) == started)
            setenv(names[i], own, true);
    }
}

bool child_prepare(struct job *job, char **words)
{
    *job = job_plan();
    sigset_t all, original;
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, &original);
    void (*on_child)(int) = signal(SIGCHLD, SIG_DFL);
    fill_standard_descriptors();
    int go_ahead[2] = {-1, -1};
    (void)!pipe(go_ahead); /* without descriptors to spare, it starts at once */
    job->program = fork();
    if (job->program == 0) {
        OPTIONAL_CALL(prctl, PR_SET_PDEATHSIG, SIGKILL);
        await_release(go_ahead);
        if (getppid() != job->self)
            raise(SIGKILL);
        signal(SIGCHLD, on_child);
        sigprocmask(SIG_SETMASK, &original, NULL);
        take_over_pid(job->self);
        child_execute(words);
    }
    if (job->program < 0) {
        terminal_say("cannot start %s: %s", words[0], strerror(errno));
        return false;
    }
    /* The program may hide a password from ps, and `pkill -f` must not find it twice. */
    title_set("libtrace run", false);
    dup2(go_ahead[1], STDIN_FILENO);
    close_other_descriptors();
    let_go_of(STDOUT_FILENO);
    return true;
}

/* Returns the program's end or stop, which stays to be waited for, or else no pid. */
static siginfo_t look_at_program(pid_t program)
{
    siginfo_t change;
    /* As pid 1 we inherit orphans. */
    while (change.si_pid = 0, waitid(P_ALL, 0, &change, WEXITED | WNOHANG | WNOWAIT) == 0 &&
                                  change.si_pid && change.si_pid != program)
        waitpid(change.si_pid, NULL, 0);
    if (!change.si_pid)
        waitid(P_PID, program, &change, WSTOPPED | WNOHANG | WNOWAIT);
    return change;
}

siginfo_t child_run(struct job *job, int recording)
{
    struct relay relay = {job, signals_open(), recording};
    job_start(job);
    struct probe program = {.pid = job->program, .pidfd = -1};
    bool holds_pipe = job->stderr_is_pipe;
    let_go_of(STDIN_FILENO);
    for (int nap_ms = SHORTEST_NAP_MS;;) {
        siginfo_t change = look_at_program(job->program);
        job_update(job);
        bool had_signals = relay_signals(&relay);
        if (change.si_pid && change.si_code != CLD_STOPPED) {
            job_end(job);
            return change;
        }
        job_follow_program(job);
        if (had_signals)
            continue;
        if (change.si_pid)
            job_stop_with_program(job, change.si_status);
        if (holds_pipe && nap_ms == LONGEST_NAP_MS &&
            !(holds_pipe = probe_shares_file(&program, STDERR_FILENO)))
            let_go_of(STDERR_FILENO);
        relay_wait(&relay, nap_ms);
        nap_ms = 2 * nap_ms < LONGEST_NAP_MS ? 2 * nap_ms : LONGEST_NAP_MS;
    }
}

int child_end_like(const siginfo_t *end)
{
    waitpid(end->si_pid, NULL, 0);
    if (end->si_code == CLD_EXITED)
        return end->si_status;
    sigset_t fatal;
    sigemptyset(&fatal);
    sigaddset(&fatal, end->si_status);
    OPTIONAL_CALL(prctl, PR_SET_DUMPABLE, 0); /* the program's core is the one that matters */
    signal(end->si_status, SIG_DFL);
    sigprocmask(SIG_UNBLOCK, &fatal, NULL);
    raise(end->si_status);
    return 128 + end->si_status;
}
