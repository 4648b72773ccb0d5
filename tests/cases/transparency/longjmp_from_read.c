// about: Leaves a blocked read by siglongjmp 20 times, so that call never returns, and then expects a plain EINTR.
// exit: 0
// leak: leak_after_jump 200000
#include <errno.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/time.h>
#include <unistd.h>

#include "tests/cases/case.h"

NOINLINE void leak_after_jump(void)
{
    void *p = malloc(10000);
    CHECK(p);
    sink = p;
}

static sigjmp_buf timeout;

static void jump(int number)
{
    siglongjmp(timeout, number);
}
static void ignore(int number)
{
    (void)number;
}

int main(void)
{
    int fds[2];
    char byte;
    CHECK(pipe(fds) == 0 && sigaction(SIGALRM, &(struct sigaction){.sa_handler = jump}, NULL) == 0);
    for (volatile int i = 0; i < 20; i++) {
        if (sigsetjmp(timeout, 1) == 0) {
            CHECK(setitimer(ITIMER_REAL, &(struct itimerval){.it_value = {0, 5000}}, NULL) == 0);
            CHECK(read(fds[0], &byte, 1) == 1 && !"read returned");
        }
        leak_after_jump();
    }
    CHECK(sigaction(SIGALRM, &(struct sigaction){.sa_handler = ignore}, NULL) == 0);
    CHECK(setitimer(ITIMER_REAL, &(struct itimerval){{0, 5000}, {0, 5000}}, NULL) == 0);
    CHECK(read(fds[0], &byte, 1) == -1 && errno == EINTR);
    signal(SIGALRM, SIG_IGN);
    SAY("20 timeouts");
    return 0;
}
