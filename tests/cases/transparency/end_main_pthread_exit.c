// about: The main thread calls pthread_exit; the process must live on for its worker and end when that returns.
// exit: 0
// leak: leak_after_main_left 20000
#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "tests/cases/case.h"

NOINLINE void leak_after_main_left(void)
{
    void *p = malloc(20000);
    CHECK(p);
    sink = p;
}

static pthread_t main_thread;

static void *worker(void *arg)
{
    join(main_thread);
    churn(100);
    leak_after_main_left();
    SAY("worker outlived main");
    return arg;
}

int main(void)
{
    main_thread = pthread_self();
    start(worker, NULL);
    pthread_exit(NULL);
}
