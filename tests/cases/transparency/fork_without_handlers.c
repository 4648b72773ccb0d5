// about: Children made by _Fork and the raw clone call skip atfork handlers, free an inherited block and allocate at the same time as the parent.
// exit: 0
// leak: leak_freed_only_in_children 50000
// leak: child_leak_after_Fork 900000
// leak: child_leak_after_clone 910000
// leak: leak_beside_children 920000
// except: aarch64: qemu-user ignores MADV_WIPEONFORK.
#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/cases/case.h"

NOINLINE void leak_freed_only_in_children(void)
{
    void *p = malloc(50000);
    CHECK(p);
    sink = p;
}

NOINLINE void child_leak_after_Fork(void)
{
    void *p = malloc(9000);
    CHECK(p);
    sink = p;
}

NOINLINE void child_leak_after_clone(void)
{
    void *p = malloc(9100);
    CHECK(p);
    sink = p;
}

NOINLINE void leak_beside_children(void)
{
    void *p = malloc(9200);
    CHECK(p);
    sink = p;
}

int main(void)
{
    leak_freed_only_in_children();
    void *inherited = sink;
    pid_t pids[2];
    for (int n = 0; n < 2; n++) {
        pids[n] = n ? syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0) : _Fork();
        if (pids[n] != 0)
            continue;
        free(inherited);
        for (int i = 0; i < 100; i++) {
            churn(50);
            if (n)
                child_leak_after_clone();
            else
                child_leak_after_Fork();
        }
        _exit(0);
    }
    for (int i = 0; i < 100; i++) {
        churn(50);
        leak_beside_children();
    }
    reap(pids[0], 0);
    reap(pids[1], 0);
    SAY("three processes finished");
    return 0;
}
