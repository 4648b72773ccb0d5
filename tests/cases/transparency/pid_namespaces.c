// about: Two live children are both pid 1 in namespaces of their own (plain children where namespaces are refused) and use the same addresses.
// exit: 0
// leak: child_leak_as_pid_one 40000
// leak: leak_in_parent 21000
#include <errno.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/cases/case.h"

NOINLINE void child_leak_as_pid_one(void)
{
    void *p = malloc(20000);
    CHECK(p);
    sink = p;
}

NOINLINE void leak_in_parent(void)
{
    void *p = malloc(21000);
    CHECK(p);
    sink = p;
}

int main(void)
{
    pid_t outer[2];
    for (int i = 0; i < 2; i++) {
        if ((outer[i] = fork()) != 0)
            continue;
        int isolated = unshare(CLONE_NEWUSER | CLONE_NEWPID) == 0;
        pid_t inner = fork();
        if (inner == 0) {
            CHECK(!isolated || getpid() == 1);
            churn(100);
            child_leak_as_pid_one();
            usleep(50000 + 200000 * i);
            exit(0);
        }
        reap(inner, 0);
        _exit(0);
    }
    reap(outer[0], 0);
    reap(outer[1], 0);
    leak_in_parent();
    SAY("both sandboxes finished");
    return 0;
}
