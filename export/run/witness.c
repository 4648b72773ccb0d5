#include "export/run/witness.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "export/run/title.h"

enum { IDLE_MS = 100, ANSWER_MS = 10 };
enum { QUESTION = '?', DISMISSAL = '.' };

int signals_open(void)
{
    sigset_t all;
    sigfillset(&all);
    return signalfd(-1, &all, SFD_NONBLOCK | SFD_CLOEXEC);
}

void signals_read(int fd, signal_list *list)
{
    struct signalfd_siginfo signal;
    while (read(fd, &signal, sizeof signal) == sizeof signal)
        VEC_PUSH(list, signal);
}

/* ---- The witness's side ---- */

static void report_signals(int signals, int socket)
{
    struct signalfd_siginfo signal;
    while (read(signals, &signal, sizeof signal) == sizeof signal)
        send(socket, &signal, sizeof signal, MSG_NOSIGNAL);
}

/* The answer to a question ends with a report of signal 0. */
static _Noreturn void testify(int socket, struct witness_duties duties)
{
    /* A pattern that is meant for us must not match it: the signal would seem to be the group's. */
    title_set("signal-witness", true);
    struct pollfd news[] = {{socket, POLLIN, 0}, {signals_open(), POLLIN, 0}};
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        close(fd);
    for (;;) {
        if (poll(news, 2, duties.when_idle ? IDLE_MS : -1) == 0 && duties.when_idle)
            duties.when_idle(duties.context);
        char request = 0;
        bool orphaned = news[0].revents && recv(socket, &request, 1, 0) <= 0;
        if (orphaned && duties.when_orphaned)
            duties.when_orphaned(duties.context);
        if (orphaned || request == DISMISSAL)
            _exit(0);
        report_signals(news[1].fd, socket);
        if (request == QUESTION)
            send(socket, &(struct signalfd_siginfo){0}, sizeof(struct signalfd_siginfo),
                 MSG_NOSIGNAL);
    }
}

/* ---- Our side ---- */

struct witness witness_start(struct witness_duties duties)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET, 0, ends) != 0)
        return (struct witness){.socket = -1};
    pid_t pid = fork();
    close(ends[pid == 0 ? 0 : 1]);
    if (pid == 0)
        testify(ends[1], duties);
    if (pid > 0)
        return (struct witness){.pid = pid, .socket = ends[0]};
    close(ends[0]);
    return (struct witness){.socket = -1};
}

static void forget(struct witness *witness)
{
    close(witness->socket);
    witness->socket = -1;
    witness->pid = 0;
}

/* Returns whether it has come to the end of an answer. */
static bool take_reports(struct witness *witness)
{
    while (witness->pid) {
        struct signalfd_siginfo signal;
        ssize_t length = recv(witness->socket, &signal, sizeof signal, MSG_DONTWAIT);
        if (length < 0 && errno == EAGAIN)
            break;
        if (length <= 0)
            forget(witness);
        else if (!signal.ssi_signo)
            return true;
        else
            VEC_PUSH(&witness->seen, signal);
    }
    return false;
}

void witness_listen(struct witness *witness)
{
    take_reports(witness);
}

/* SIGSTOP to its group stops it too. A needless SIGCONT would discard a SIGTSTP that it has yet to
 * report. */
static void continue_if_stopped(const struct witness *witness)
{
    siginfo_t stop = {0};
    if (waitid(P_PID, witness->pid, &stop, WSTOPPED | WNOHANG) != 0 || stop.si_pid)
        kill(witness->pid, SIGCONT);
}

bool witness_question(struct witness *witness)
{
    if (witness->pid)
        send(witness->socket, &(char){QUESTION}, 1, MSG_NOSIGNAL);
    while (!take_reports(witness) && witness->pid) {
        continue_if_stopped(witness);
        poll(&(struct pollfd){witness->socket, POLLIN, 0}, 1, ANSWER_MS);
    }
    return witness->pid;
}

void witness_dismiss(struct witness *witness)
{
    if (witness_question(witness)) { /* so that it is neither stopped nor waiting to be heard */
        send(witness->socket, &(char){DISMISSAL}, 1, MSG_NOSIGNAL);
        shutdown(witness->socket, SHUT_RD);
        waitpid(witness->pid, NULL, 0);
        forget(witness);
    }
    VEC_FREE(&witness->seen);
}
