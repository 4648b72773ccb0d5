#include "export/run/child.h"

#include <errno.h>
#include <fcntl.h>
#include <stdbool.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "export/base/terminal.h"

/* All but those that stop a job, which must stop us too. */
static sigset_t passed_signals(void)
{
    sigset_t passed;
    sigfillset(&passed);
    sigdelset(&passed, SIGTSTP);
    sigdelset(&passed, SIGTTIN);
    sigdelset(&passed, SIGTTOU);
    return passed;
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

pid_t child_start(char **words)
{
    sigset_t passed = passed_signals(), original;
    sigprocmask(SIG_BLOCK, &passed, &original);
    void (*on_child)(int) = signal(SIGCHLD, SIG_DFL);
    pid_t program = fork();
    if (program == 0)
        become_program(words, &original, on_child);
    if (program < 0)
        terminal_say("cannot start %s: %s", words[0], strerror(errno));
    else
        let_go_of_descriptors();
    return program;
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

siginfo_t child_wait(pid_t program)
{
    sigset_t passed = passed_signals();
    for (;;) {
        siginfo_t info = {0};
        while (waitid(P_ALL, 0, &info, WEXITED | WNOHANG | WNOWAIT) == 0 && info.si_pid) {
            if (info.si_pid == program)
                return info;
            waitpid(info.si_pid, NULL, 0); /* as pid 1 we inherit orphans */
            info.si_pid = 0;
        }
        int number = sigwaitinfo(&passed, &info);
        if (number == SIGCHLD)
            stop_with(program);
        /* The terminal's signals reach the program too, except a hang-up to us as leader. */
        if (number > 0 && number != SIGCHLD &&
            (info.si_code <= 0 ? info.si_pid != program
                               : number == SIGHUP && getsid(0) == getpid()))
            kill(program, number);
    }
}

int child_end_like(pid_t program, const siginfo_t *end)
{
    waitpid(program, NULL, 0);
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
