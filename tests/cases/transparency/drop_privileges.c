// about: Becomes user 65534 if started as root, then allocates in a thread and in a newly executed child.
// exit: 0
// leak: leak_unprivileged 20000
// leak: child_leak_unprivileged 21000
// except: aarch64: the user namespace has one user.
#include <errno.h>
#include <grp.h>
#include <pthread.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/cases/case.h"

NOINLINE void leak_unprivileged(void)
{
    void *p = malloc(20000);
    CHECK(p);
    sink = p;
}

NOINLINE void child_leak_unprivileged(void)
{
    void *p = malloc(21000);
    CHECK(p);
    sink = p;
}

static void *worker(void *arg)
{
    churn(20000);
    leak_unprivileged();
    return arg;
}

int main(int argc, char **argv)
{
    if (argc > 1) {
        child_leak_unprivileged();
        return 0;
    }
    if (geteuid() == 0) {
        CHECK(setgroups(0, NULL) == 0 && setgid(65534) == 0 && setuid(65534) == 0);
        CHECK(setuid(0) == -1);
    }
    pid_t pid;
    CHECK(posix_spawn(&pid, argv[0], NULL, NULL, (char *[]){argv[0], "child", NULL}, environ) == 0);
    reap(pid, 0);
    join(start(worker, NULL));
    SAY("ran without privileges");
    return 0;
}
