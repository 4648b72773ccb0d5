// about: vfork children close descriptors, fail an exec and call _exit while sharing the parent's memory; the parent carries on.
// exit: 0
// leak: child_leak 20000
// leak: leak_after_vfork 21000
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/cases/case.h"

NOINLINE void child_leak(void)
{
    void *p = malloc(20000);
    CHECK(p);
    sink = p;
}

NOINLINE void leak_after_vfork(void)
{
    void *p = malloc(21000);
    CHECK(p);
    sink = p;
}

int main(int argc, char **argv)
{
    if (argc > 1) {
        child_leak();
        SAY("child ran");
        return 0;
    }
    int fd = open("/dev/null", O_WRONLY);
    CHECK(fd >= 0);
    pid_t pid = vfork();
    if (pid == 0) {
        close(fd);
        execl("./no-such-program", "missing", (char *)NULL);
        _exit(127);
    }
    reap(pid, 127);
    pid = vfork();
    if (pid == 0) {
        dup2(fd, 0);
        close(fd);
        execl(argv[0], argv[0], "child", (char *)NULL);
        _exit(127);
    }
    reap(pid, 0);
    CHECK(write(fd, "x", 1) == 1);
    leak_after_vfork();
    SAY("parent carried on");
    return 0;
}
