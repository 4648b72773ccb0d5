#include "export/run/relay.h"

#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <unistd.h>

#include "export/proc/probe.h"
#include "export/run/run_recording.h"

enum { LONGEST_BURST_MS = 200 };

static bool is_from_kernel(const struct signalfd_siginfo *signal)
{
    return signal->ssi_code > 0;
}

static bool is_our_own(const struct job *job, const struct signalfd_siginfo *signal)
{
    pid_t sender = (pid_t)signal->ssi_pid;
    if (is_from_kernel(signal))
        return signal->ssi_signo == SIGCHLD;
    return sender && (sender == job->self || sender == job->outside.pid);
}

static bool is_from_program(const struct relay *relay, const struct signalfd_siginfo *signal)
{
    pid_t sender = (pid_t)signal->ssi_pid;
    return !is_from_kernel(signal) && sender &&
           (sender == relay->job->program || run_recording_has_process(relay->recording, sender));
}

/* A process of the tree may have our pid as that of the program's parent, or from `$!` as the
 * program's. A child that asks for an end or a reload means the program. */
static bool is_for_parent(const struct relay *relay, const struct signalfd_siginfo *signal)
{
    uint32_t number = signal->ssi_signo;
    bool is_order = number == SIGTERM || number == SIGINT || number == SIGQUIT || number == SIGHUP;
    return is_from_program(relay, signal) &&
           (!is_order || (pid_t)signal->ssi_pid == relay->job->program);
}

static void send_to(pid_t pid, const struct signalfd_siginfo *signal)
{
    if (signal->ssi_code == SI_QUEUE)
        sigqueue(pid, (int)signal->ssi_signo,
                 (union sigval){.sival_ptr = (void *)(uintptr_t)signal->ssi_ptr});
    else
        kill(pid, (int)signal->ssi_signo);
}

/* ---- Who else got it ---- */

/* The kernel signals a group's members under a lock that setpgid needs too. So after this call,
 * which names no process, a signal that has reached one member has reached them all. */
static void await_group_signals(void)
{
    setpgid(INT_MAX, INT_MAX);
}

static void question_witnesses(struct job *job)
{
    await_group_signals();
    witness_question(&job->inside);
    witness_question(&job->outside);
}

/* A service manager signals the processes one by one, and `timeout` its child and then the group.
 * Such a sender has finished once it sleeps. */
static void await_sender(pid_t sender)
{
    for (int left = LONGEST_BURST_MS; left && sender; left--) {
        char state = probe_census(&(struct probe){.pid = sender, .pidfd = -1}).state;
        if (state != 'R' && state != 'D')
            return;
        poll(NULL, 0, 1);
    }
}

static struct signalfd_siginfo *find_report(const struct witness *witness,
                                            const struct signalfd_siginfo *signal)
{
    VEC_EACH (seen, &witness->seen)
        if (seen->ssi_signo == signal->ssi_signo && seen->ssi_pid == signal->ssi_pid &&
            seen->ssi_code == signal->ssi_code)
            return seen;
    return NULL;
}

/* A report answers for one of our signals only. */
static void use_report(struct witness *witness, const struct signalfd_siginfo *signal)
{
    struct signalfd_siginfo *report = find_report(witness, signal);
    if (report)
        report->ssi_signo = 0;
}

static bool is_pending(uint32_t number)
{
    sigset_t pending;
    return sigpending(&pending) == 0 && sigismember(&pending, (int)number) == 1;
}

/* Keeps only the reports of signals that we have yet to read ourselves. */
static void drop_stale_reports(struct witness *witness)
{
    size_t kept = 0;
    VEC_EACH (seen, &witness->seen)
        if (seen->ssi_signo && is_pending(seen->ssi_signo))
            witness->seen.items[kept++] = *seen;
    witness->seen.count = kept;
}

/* ---- Where it goes ---- */

static bool asks_for_terminal(const struct signalfd_siginfo *signal)
{
    return is_from_kernel(signal) && (signal->ssi_signo == SIGTTIN || signal->ssi_signo == SIGTTOU);
}

/* The terminal's signals need no witness, which helps if there was no room to start one. */
static bool was_for_group(const struct job *job, const struct signalfd_siginfo *signal)
{
    uint32_t number = signal->ssi_signo;
    bool is_key = number == SIGINT || number == SIGQUIT || number == SIGTSTP || number == SIGWINCH;
    return find_report(&job->inside, signal) || (is_key && is_from_kernel(signal)) ||
           asks_for_terminal(signal);
}

static bool has_reached_program(const struct job *job, const struct signalfd_siginfo *signal)
{
    /* What reaches the outside witness as well was sent to every process. */
    return find_report(&job->outside, signal) || (!job->is_split && was_for_group(job, signal));
}

/* SIGCONT discards the pending signals that stop, and they discard it, in a witness too. So one
 * that has been overtaken may lack its report. */
static bool is_overtaken(uint32_t number)
{
    await_group_signals();
    if (number == SIGCONT)
        return is_pending(SIGTSTP) || is_pending(SIGTTIN) || is_pending(SIGTTOU);
    return (number == SIGTSTP || number == SIGTTIN || number == SIGTTOU) && is_pending(SIGCONT);
}

static void relay_ours(const struct relay *relay, const struct signalfd_siginfo *signal)
{
    struct job *job = relay->job;
    uint32_t number = signal->ssi_signo;
    bool has_reached = has_reached_program(job, signal), is_groups = was_for_group(job, signal);
    bool is_void = is_overtaken(number);
    /* `timeout` signals its child and at once the group. The kernel would make one of those two, so
     * the report stays to answer for the second. */
    if (!has_reached || (int)number >= SIGRTMIN || !is_pending(number))
        use_report(&job->inside, signal);
    use_report(&job->outside, signal);
    if (has_reached || is_void)
        return;
    if (is_groups) {
        if (!asks_for_terminal(signal) || !job_lend_terminal(job, job->self))
            killpg(job->program, (int)signal->ssi_signo);
    } else if (!is_for_parent(relay, signal)) {
        send_to(job->program, signal);
    } else if (getppid() > 0) {
        send_to(getppid(), signal);
    }
}

/* What the terminal or the program sends to the program's group is for the rest of the job too. */
static void relay_programs(const struct relay *relay, const struct signalfd_siginfo *signal)
{
    const struct job *job = relay->job;
    if (is_our_own(job, signal) ||
        (asks_for_terminal(signal) && job_lend_terminal(job, job->program)))
        return;
    if (is_from_kernel(signal) && signal->ssi_signo == SIGTSTP && getsid(0) == job->self)
        killpg(job->program, SIGCONT); /* a session leader's group ignores Ctrl-Z */
    else if (is_from_kernel(signal) || is_from_program(relay, signal))
        killpg(job->self, (int)signal->ssi_signo);
}

static void relay_all_ours(const struct relay *relay, const signal_list *ours)
{
    struct job *job = relay->job;
    uint32_t awaited = 0;
    VEC_EACH (signal, ours) {
        if (is_our_own(job, signal))
            continue;
        if (signal->ssi_pid != awaited && !has_reached_program(job, signal) &&
            !is_from_program(relay, signal)) {
            await_sender((pid_t)(awaited = signal->ssi_pid));
            question_witnesses(job);
        }
        relay_ours(relay, signal);
    }
}

bool relay_signals(const struct relay *relay)
{
    struct job *job = relay->job;
    signal_list ours = {0};
    signals_read(relay->signals, &ours);
    witness_listen(&job->inside);
    witness_listen(&job->outside);
    if (!ours.count && !job->inside.seen.count && !job->outside.seen.count)
        return false;
    question_witnesses(job);
    relay_all_ours(relay, &ours);
    VEC_FREE(&ours);

    await_group_signals();
    VEC_EACH (signal, &job->outside.seen)
        if (job->is_split && signal->ssi_signo && !is_pending(signal->ssi_signo)) {
            relay_programs(relay, signal);
            signal->ssi_signo = 0;
        }
    drop_stale_reports(&job->inside);
    drop_stale_reports(&job->outside);
    return true;
}

void relay_wait(const struct relay *relay, int milliseconds)
{
    struct pollfd news[] = {{relay->signals, POLLIN, 0},
                            {relay->job->inside.socket, POLLIN, 0},
                            {relay->job->outside.socket, POLLIN, 0}};
    poll(news, sizeof news / sizeof *news, milliseconds);
}
