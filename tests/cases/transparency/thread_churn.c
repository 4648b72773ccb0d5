// about: Runs 10,000 short threads, 20 at a time, each of which allocates; one in a hundred leaks.
// exit: 0
// leak: leak_in_short_thread 819200
#include <errno.h>
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "tests/cases/case.h"

NOINLINE void leak_in_short_thread(void)
{
    void *p = malloc(8192);
    CHECK(p);
    sink = p;
}

static void *worker(void *arg)
{
    churn(2);
    if ((intptr_t)arg % 100 == 99)
        leak_in_short_thread();
    return arg;
}

int main(void)
{
    pthread_attr_t attr;
    CHECK(pthread_attr_init(&attr) == 0 && pthread_attr_setstacksize(&attr, 128 << 10) == 0);
    for (intptr_t base = 0; base < 10000; base += 20) {
        pthread_t threads[20];
        for (int i = 0; i < 20; i++)
            CHECK(pthread_create(&threads[i], &attr, worker, (void *)(base + i)) == 0);
        for (int i = 0; i < 20; i++)
            CHECK(join(threads[i]) == (void *)(base + i));
    }
    SAY("10000 threads joined");
    return 0;
}
