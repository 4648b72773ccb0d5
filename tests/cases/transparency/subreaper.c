// about: A supervisor that adopts orphans, like a container's init, runs one job with only LD_PRELOAD passed on and must reap exactly one process.
// exit: 0
// leak: leak_in_supervisor 30000
// except: aarch64: qemu-user refuses PR_SET_CHILD_SUBREAPER.
#include <errno.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/cases/case.h"

NOINLINE void leak_in_supervisor(void)
{
    void *p = malloc(30000);
    CHECK(p);
    sink = p;
}

int main(int argc, char **argv)
{
    if (argc > 1) {
        churn(10);
        return 0;
    }
    CHECK(prctl(PR_SET_CHILD_SUBREAPER, 1) == 0);
    char *env[2] = {NULL, NULL};
    for (char **entry = environ; *entry; entry++)
        if (strncmp(*entry, "LD_PRELOAD=", 11) == 0)
            env[0] = *entry;
    pid_t pid;
    CHECK(posix_spawn(&pid, argv[0], NULL, NULL, (char *[]){argv[0], "job", NULL}, env) == 0);
    int reaped = 0;
    while (wait(NULL) > 0)
        reaped++;
    CHECK(errno == ECHILD && reaped == 1);
    leak_in_supervisor();
    SAY("reaped one process");
    return 0;
}
