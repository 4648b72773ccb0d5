// about: Linked against jemalloc, which must stay the real allocator although it takes locks and opens files while starting.
// flags: -fno-builtin -l:libjemalloc.so.2
// exit: 0
// leak: leak_in_main_thread 20000
// leak: leak_in_worker 21000
// except: oldest: the machine's allocator needs the machine's glibc.
#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/cases/case.h"

NOINLINE void leak_in_main_thread(void)
{
    void *p = malloc(20000);
    CHECK(p);
    sink = p;
}

NOINLINE void leak_in_worker(void)
{
    void *p = malloc(21000);
    CHECK(p);
    sink = p;
}

size_t sallocx(const void *, int);

static void *worker(void *arg)
{
    churn(2000);
    leak_in_worker();
    return arg;
}

int main(void)
{
    void *block = malloc(10000);
    CHECK(block && sallocx(block, 0) >= 10000);
    free(block);
    pid_t pid = fork();
    if (pid == 0) {
        churn(100);
        _exit(0);
    }
    reap(pid, 0);
    join(start(worker, NULL));
    leak_in_main_thread();
    SAY("jemalloc served the blocks");
    return 0;
}
