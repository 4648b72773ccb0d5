// about: Limits its address space to 256 MiB and expects 128 MiB of it to be available, before and after starting a child.
// exit: 0
// leak: leak_under_limit 20000
// leak: child_leak_under_limit 21000
// except: aarch64: qemu-user ignores RLIMIT_AS.
#include <errno.h>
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
    CHECK(setrlimit(RLIMIT_AS, &(struct rlimit){256 << 20, 256 << 20}) == 0);
    CHECK((sink = malloc(128 << 20)) != NULL);
    free(sink);
    CHECK((sink = malloc(300 << 20)) == NULL);
    if (argc > 1) {
        child_leak_under_limit();
        return 0;
    }
    pid_t pid;
    CHECK(posix_spawn(&pid, argv[0], NULL, NULL, (char *[]){argv[0], "child", NULL}, environ) == 0);
    reap(pid, 0);
    leak_under_limit();
    SAY("half the limit was usable");
    return 0;
}
