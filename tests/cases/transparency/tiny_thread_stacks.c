// about: Threads with PTHREAD_STACK_MIN stacks keep 4 KiB of locals while they allocate, lock and write.
// flags: -Wl,-z,now
// exit: 0
// leak: leak_on_tiny_stack 40000
#include <errno.h>
#include <limits.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "tests/cases/await.h"

NOINLINE void leak_on_tiny_stack(void)
{
    void *p = malloc(10000);
    CHECK(p);
    sink = p;
}

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static void *worker(void *arg)
{
    volatile char locals[4096];
    for (size_t i = 0; i < sizeof locals; i++)
        locals[i] = 1;
    pthread_mutex_lock(&lock);
    leak_on_tiny_stack();
    SAY("tiny thread ran");
    usleep(1); /* for its hook */
    pthread_mutex_unlock(&lock);
    CHECK(locals[0] == 1);
    return arg;
}

int main(void)
{
    pthread_attr_t attr;
    pthread_t threads[4];
    CHECK(pthread_attr_init(&attr) == 0 &&
          pthread_attr_setstacksize(&attr, PTHREAD_STACK_MIN) == 0);
    pthread_mutex_lock(&lock);
    for (int i = 0; i < 4; i++)
        CHECK(pthread_create(&threads[i], &attr, worker, NULL) == 0);
    AWAIT(WAITERS(lock) == 4);
    pthread_mutex_unlock(&lock);
    for (int i = 0; i < 4; i++)
        join(threads[i]);
    return 0;
}
