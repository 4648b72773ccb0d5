// about: A worker calls exit while other threads, the main one among them, are still allocating.
// exit: 0
// leak: leak_during_exit 20000
#include <errno.h>
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "tests/cases/case.h"

NOINLINE void leak_during_exit(void)
{
    void *p = malloc(20000);
    CHECK(p);
    sink = p;
}

static void handler(void)
{
    usleep(10000);
    leak_during_exit();
    SAY("leaving");
}

static void *busy(void *arg)
{
    for (;;) {
        churn(100);
        sched_yield();
    }
    return arg;
}

static void *quit(void *arg)
{
    (void)arg;
    usleep(20000);
    exit(0);
}

int main(void)
{
    CHECK(atexit(handler) == 0);
    start(busy, NULL);
    start(busy, NULL);
    start(quit, NULL);
    busy(NULL);
}
