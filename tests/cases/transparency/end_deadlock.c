// about: Two threads take two mutexes in opposite orders and stay deadlocked until an alarm kills the process.
// exit: signal 14
// leak: leak_holding_lock 40000
#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "tests/cases/case.h"

NOINLINE void leak_holding_lock(void)
{
    void *p = malloc(20000);
    CHECK(p);
    sink = p;
}

static pthread_mutex_t locks[2] = {PTHREAD_MUTEX_INITIALIZER, PTHREAD_MUTEX_INITIALIZER};
static pthread_barrier_t both_hold;

static void *take_both(void *arg)
{
    int first = arg != NULL;
    pthread_mutex_lock(&locks[first]);
    leak_holding_lock();
    pthread_barrier_wait(&both_hold);
    if (first) {
        SAY("deadlocking");
        alarm(1);
    }
    pthread_mutex_lock(&locks[!first]);
    CHECK(!"took both locks");
    return NULL;
}

int main(void)
{
    CHECK(pthread_barrier_init(&both_hold, NULL, 2) == 0);
    start(take_both, NULL);
    take_both(locks);
}
