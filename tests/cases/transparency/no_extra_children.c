// about: wait reports ECHILD before and after its own three children, and exactly three SIGCHLD signals arrive.
// exit: 0
// leak: leak_after_waits 30000
#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/cases/case.h"

NOINLINE void leak_after_waits(void)
{
    void *p = malloc(30000);
    CHECK(p);
    sink = p;
}

static volatile sig_atomic_t signals;

static void count(int number)
{
    (void)number;
    signals++;
}

int main(void)
{
    CHECK(sigaction(SIGCHLD, &(struct sigaction){.sa_handler = count, .sa_flags = SA_RESTART},
                    NULL) == 0);
    CHECK(waitpid(-1, NULL, WNOHANG | __WALL) == -1 && errno == ECHILD);
    for (int i = 0; i < 3; i++) {
        pid_t pid = fork();
        if (pid == 0) {
            churn(10);
            exit(0);
        }
        CHECK(wait(NULL) == pid);
    }
    usleep(50000); /* in which no other child may end */
    CHECK(wait(NULL) == -1 && errno == ECHILD);
    CHECK(signals == 3);
    leak_after_waits();
    SAY("three children, three signals");
    return 0;
}
