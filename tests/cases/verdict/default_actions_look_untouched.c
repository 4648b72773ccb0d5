// about: However a program asks for the actions of the signals that end it, it sees what it would untraced.
// env: LIBTRACE_LEAKS=all
// exit: signal 2
// finding: leak load_certificate
#include <signal.h>
#include <string.h>
#include <sys/syscall.h>

#include "tests/cases/case.h"

#pragma GCC diagnostic ignored "-Wdeprecated-declarations" /* old programs still call sigset */

NOINLINE void load_certificate(void)
{
    sink = calloc(1, 70000), sink = NULL;
}

static void ignore(UNUSED int number)
{
}

static void show(int number)
{
    struct sigaction action;
    struct {
        sighandler_t handler;
        unsigned long flags, restorer, mask;
    } raw;
    CHECK(sigaction(number, NULL, &action) == 0);
    CHECK(syscall(SYS_rt_sigaction, number, NULL, &raw, sizeof raw.mask) == 0);
    CHECK(raw.handler == action.sa_handler);
    dprintf(1, "%d: %d, flags %x %lx, mask %d %lx\n", number, action.sa_handler == SIG_DFL,
            action.sa_flags, raw.flags, sigismember(&action.sa_mask, SIGUSR1), raw.mask);
}

int main(void)
{
    load_certificate();
    churn(100);
    show(SIGHUP);
    signal(SIGINT, SIG_DFL); /* a shell ignores it in a job that it runs in the background */
    signal(SIGHUP, SIG_DFL);
    sighandler_t (*const setters[])(int, sighandler_t) = {signal, ssignal, sysv_signal, sigset};
    for (size_t i = 0; i < sizeof setters / sizeof *setters; i++) {
        CHECK(setters[i](SIGTERM, ignore) == SIG_DFL);
        CHECK(setters[i](SIGTERM, SIG_DFL) == ignore);
        show(SIGTERM);
    }
    struct sigaction action = {.sa_handler = SIG_DFL, .sa_flags = SA_NODEFER}, old;
    sigaddset(&action.sa_mask, SIGUSR1);
    CHECK(sigaction(SIGHUP, &action, &old) == 0 && old.sa_handler == SIG_DFL);
    show(SIGHUP);
    CHECK(system("exit 0") == 0); /* it saves and restores SIGINT inside libc */
    show(SIGINT);

    signal(SIGHUP, SIG_IGN);
    CHECK(raise(SIGHUP) == 0);
    sigset_t term;
    sigemptyset(&term);
    sigaddset(&term, SIGTERM);
    CHECK(sigprocmask(SIG_BLOCK, &term, NULL) == 0 && kill(getpid(), SIGTERM) == 0);
    CHECK(sigwaitinfo(&term, NULL) == SIGTERM);
    raise(SIGINT);
}
