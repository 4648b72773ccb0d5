// about: Overwrites its environment strings as process-title code does, then runs a child that must see exactly the one variable it was given.
// exit: 0
// leak: leak_after_scrub 20000
// except: aarch64: qemu-user needs its own variables.
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/cases/case.h"

NOINLINE void leak_after_scrub(void)
{
    void *p = malloc(20000);
    CHECK(p);
    sink = p;
}

int main(int argc, char **argv)
{
    if (argc > 1) {
        CHECK(environ[0] && strcmp(environ[0], "ONLY=this") == 0 && environ[1] == NULL);
        SAY("child saw one variable");
        return 0;
    }
    for (char **entry = environ; *entry; entry++)
        memset(*entry, 'x', strlen(*entry));
    CHECK(clearenv() == 0);
    pid_t pid = fork();
    if (pid == 0) {
        execve(argv[0], (char *[]){argv[0], "child", NULL}, (char *[]){"ONLY=this", NULL});
        _exit(127);
    }
    reap(pid, 0);
    leak_after_scrub();
    SAY("parent finished");
    return 0;
}
