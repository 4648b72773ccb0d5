// about: Two live children are both pid 1 in namespaces of their own (plain children where namespaces are refused) and use the same addresses.
// exit: 0
// leak: child_leak_as_pid_one 40000
// leak: leak_in_parent 21000
#include <errno.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/cases/await.h"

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
    /* Both children leak, then the first ends, and then the second. */
    _Atomic int *steps =
        mmap(NULL, sizeof *steps, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    CHECK(steps != MAP_FAILED);
    for (int i = 0; i < 2; i++) {
        if ((outer[i] = fork()) != 0)
            continue;
        int isolated = unshare(CLONE_NEWUSER | CLONE_NEWPID) == 0;
        pid_t inner = fork();
        if (inner == 0) {
            CHECK(!isolated || getpid() == 1);
            churn(100);
            child_leak_as_pid_one();
            ++*steps;
            AWAIT(*steps >= 2 + i);
            exit(0);
        }
        reap(inner, 0);
        _exit(0);
    }
    reap(outer[0], 0);
    ++*steps;
    reap(outer[1], 0);
    leak_in_parent();
    SAY("both sandboxes finished");
    return 0;
}
