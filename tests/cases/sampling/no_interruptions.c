// about: A sampled program sees no EINTR, no pending signal, no handler and no signal stack.
// exit: 0
// env: LIBTRACE_CPU=1
// report: .top.cpu[0].function => main
// except: oldest: --cpu needs glibc 2.35.
#include <poll.h>
#include <signal.h>
#include <sys/epoll.h>
#include <sys/signalfd.h>

#include "tests/cases/compute.h"

int main(void)
{
    sigset_t all, none, pending;
    sigfillset(&all);
    sigemptyset(&none);
    CHECK(sigprocmask(SIG_BLOCK, &all, NULL) == 0);
    int signals = signalfd(-1, &all, SFD_NONBLOCK), events = epoll_create1(0);
    CHECK(signals == 3 && events == 4);
    const struct timespec moment = {.tv_nsec = 1000};
    for (double end = thread_ms() + 300; thread_ms() < end;) {
        for (volatile int spin = 0; spin < 50000; spin++)
            continue;
        struct signalfd_siginfo info;
        CHECK(ppoll(NULL, 0, &moment, &none) == 0 && nanosleep(&moment, NULL) == 0);
        CHECK(epoll_pwait(events, &(struct epoll_event){0}, 1, 0, &none) == 0);
        CHECK(sigtimedwait(&all, NULL, &moment) < 0 && errno == EAGAIN);
        CHECK(read(signals, &info, sizeof info) < 0 && errno == EAGAIN);
    }
    CHECK(sigpending(&pending) == 0 && sigisemptyset(&pending));
    struct sigaction action;
    for (int number = 1; number < NSIG; number++)
        CHECK(sigaction(number, NULL, &action) < 0 || action.sa_handler == SIG_DFL);
    stack_t stack;
    CHECK(sigaltstack(NULL, &stack) == 0 && stack.ss_flags == SS_DISABLE && !stack.ss_sp);
}
