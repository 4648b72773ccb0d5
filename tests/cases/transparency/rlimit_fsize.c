// about: Limits file size to 4 KiB with SIGXFSZ left fatal, then allocates heavily and starts a child.
// exit: 0
// leak: leak_under_limit 20000
// leak: child_leak_under_limit 21000
#include <errno.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/cases/case.h"

NOINLINE void leak_under_limit(void)
{
    void *p = malloc(20000);
    CHECK(p);
    sink = p;
}

NOINLINE void child_leak_under_limit(void)
{
    void *p = malloc(21000);
    CHECK(p);
    sink = p;
}

int main(int argc, char **argv)
{
    if (argc > 1) {
        churn(20000);
        child_leak_under_limit();
        return 0;
    }
    CHECK(setrlimit(RLIMIT_FSIZE, &(struct rlimit){4096, 4096}) == 0);
    pid_t pid;
    CHECK(posix_spawn(&pid, argv[0], NULL, NULL, (char *[]){argv[0], "child", NULL}, environ) == 0);
    reap(pid, 0);
    churn(20000);
    leak_under_limit();
    SAY("no SIGXFSZ");
    return 0;
}
