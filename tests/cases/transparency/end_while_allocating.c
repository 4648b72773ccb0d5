// about: A worker calls exit while other threads, the main one among them, are still allocating.
// exit: 0
// leak: leak_during_exit 20000
#include <errno.h>
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "tests/cases/await.h"

NOINLINE void leak_during_exit(void)
{
    void *p = malloc(20000);
    CHECK(p);
    sink = p;
}

static _Atomic long rounds;

static void let_the_others_allocate(void)
{
    long enough = rounds + 100;
    AWAIT(rounds >= enough);
}

static void handler(void)
{
    let_the_others_allocate();
    leak_during_exit();
    SAY("leaving");
}

static void *busy(void *arg)
{
    for (;;) {
        churn(100);
        rounds++;
        sched_yield();
    }
    return arg;
}

static void *quit(void *arg)
{
    (void)arg;
    let_the_others_allocate();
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
