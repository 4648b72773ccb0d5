#include "export/run/job.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "export/proc/probe.h"

/* ---- The terminal ---- */

static int open_terminal(void)
{
    return open("/dev/tty", O_RDONLY | O_NOCTTY | O_NONBLOCK | O_CLOEXEC);
}

/* Returns the group that has the terminal, or -1 if we have none. */
static pid_t foreground_group(void)
{
    int terminal = open_terminal();
    if (terminal < 0)
        return -1;
    pid_t group = tcgetpgrp(terminal);
    close(terminal);
    return group;
}

/* Returns false unless `from` had it. SIGTTOU is blocked, so this works from the background too. */
static bool pass_terminal(pid_t from, pid_t to)
{
    int terminal = open_terminal();
    if (terminal < 0)
        return false;
    bool passed = tcgetpgrp(terminal) == from && tcsetpgrp(terminal, to) == 0;
    close(terminal);
    return passed;
}

bool job_lend_terminal(const struct job *job, pid_t needy)
{
    return (foreground_group() == needy ||
            pass_terminal(needy == job->self ? job->program : job->self, needy)) &&
           killpg(needy, SIGCONT) == 0;
}

/* ---- In the outside witness ---- */

static char state_of(pid_t pid)
{
    return probe_census(&(struct probe){.pid = pid, .pidfd = -1}).state;
}

static bool is_stopped(pid_t pid)
{
    char state = state_of(pid);
    return state == 'T' || state == 't';
}

/* Keeps us and the program stopped together, when a signal has stopped or continued only one. */
static void match_stops(void *context)
{
    const struct job *job = context;
    if (state_of(job->self) != 'T' || is_stopped(job->program))
        return;
    if (*job->stopped_with_program) {
        kill(job->self, SIGCONT);
        return;
    }
    bool whole_group = getpgid(job->program) == job->program && is_stopped(job->inside.pid);
    pid_t target = whole_group ? -job->program : job->program;
    setpgid(0, 0); /* out of harm's way, until job_update puts us back */
    if (is_stopped(job->self))
        kill(target, SIGSTOP);
    if (!is_stopped(job->self)) /* it was continued just then */
        kill(target, SIGCONT);
}

static void pass_on_kill(void *context)
{
    struct job *job = context;
    bool whole_group = job->inside.pid && !witness_question(&job->inside);
    kill(job->program, SIGKILL);
    if (whole_group)
        killpg(job->program, SIGKILL);
}

/* ---- In `libtrace run` ---- */

static bool is_pipe(int fd)
{
    struct stat status;
    return fstat(fd, &status) == 0 && (S_ISFIFO(status.st_mode) || S_ISSOCK(status.st_mode));
}

struct job job_plan(void)
{
    return (struct job){.self = getpid(),
                        .leads = getpgrp() == getpid(),
                        .in_pipeline = is_pipe(STDOUT_FILENO) || is_pipe(STDERR_FILENO),
                        .stderr_is_pipe = is_pipe(STDERR_FILENO)};
}

/* A shared group is the most faithful, since nothing needs passing on. But a program that leaves it
 * would lose the terminal, for good if it calls setsid. So where the terminal is ours alone, the
 * program starts as a group's leader, as it would have without us. */
void job_start(struct job *job)
{
    static _Atomic bool unshared;
    void *page =
        mmap(NULL, sizeof unshared, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    job->stopped_with_program = page == MAP_FAILED ? &unshared : page;
    job->inside = witness_start((struct witness_duties){0});
    job->outside = witness_start((struct witness_duties){match_stops, pass_on_kill, job});
    if (job->outside.pid)
        setpgid(job->outside.pid, job->outside.pid);
    job->is_split = job->leads && !job->in_pipeline && foreground_group() == job->self &&
                    setpgid(job->program, job->program) == 0;
    job_update(job);
}

void job_update(struct job *job)
{
    bool was_split = job->is_split;
    job->programs_group = getpgid(job->program);
    job->is_split = job->leads && job->programs_group == job->program;
    if (job->outside.pid && (job->is_split || was_split))
        setpgid(job->outside.pid, job->is_split ? job->program : job->outside.pid);
    if (job->is_split && !job->in_pipeline)
        pass_terminal(job->self, job->program);
    /* Its group may have been stopped for using the terminal before a witness was there. */
    if (job->is_split && !was_split && foreground_group() > 0 && getsid(job->program) == getsid(0))
        killpg(job->program, SIGCONT);
}

void job_follow_program(struct job *job)
{
    if (job->leads || job->programs_group != job->program || setpgid(0, 0) != 0)
        return;
    if (job->inside.pid)
        setpgid(job->inside.pid, job->self);
    job->leads = job->is_split = true;
    job_update(job);
}

void job_stop_with_program(struct job *job, int number)
{
    /* Whoever sent SIGSTOP may continue the program alone, which only the witness would notice. */
    if (number == SIGSTOP && !(job->outside.pid && state_of(job->self)))
        return;
    sigset_t stop, pending;
    sigemptyset(&stop);
    sigaddset(&stop, number);
    signal(number, SIG_DFL);
    *job->stopped_with_program = true;
    raise(number);
    sigprocmask(SIG_UNBLOCK, &stop, NULL);
    sigprocmask(SIG_BLOCK, &stop, NULL);
    *job->stopped_with_program = false;
    /* The kernel ignores Ctrl-Z in a group that no shell could continue, as ours may be. */
    if (number == SIGTSTP && job->is_split && sigpending(&pending) == 0 &&
        !sigismember(&pending, SIGCONT))
        killpg(job->program, SIGCONT);
}

void job_end(struct job *job)
{
    witness_dismiss(&job->outside);
    witness_dismiss(&job->inside);
    /* The end of a session's leader hangs up on the foreground, which must be the program's. */
    if (job->is_split && getsid(0) != job->self)
        pass_terminal(job->program, job->self);
}
