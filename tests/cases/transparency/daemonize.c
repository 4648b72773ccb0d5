// about: Double-forks into a daemon that does its work only after the first process has exited.
// exit: 0
// leak: child_leak_in_daemon 30000
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/cases/case.h"

NOINLINE void child_leak_in_daemon(void)
{
    void *p = malloc(30000);
    CHECK(p);
    sink = p;
}

int main(void)
{
    int alive[2];
    char byte;
    CHECK(pipe(alive) == 0);
    pid_t pid = fork();
    if (pid != 0) {
        reap(pid, 0);
        SAY("launcher leaving");
        return 0;
    }
    CHECK(setsid() > 0);
    if (fork() != 0)
        _exit(0);
    /* End of file arrives only when the launcher is really gone. */
    close(alive[1]);
    CHECK(read(alive[0], &byte, 1) == 0);
    CHECK(chdir("/") == 0);
    closefrom(3);
    usleep(300000); /* in which the watcher must not give the tree up */
    churn(100);
    child_leak_in_daemon();
    SAY("daemon finished");
    return 0;
}
