// about: Cancels threads blocked in read and pthread_cond_wait; their cleanup handlers allocate and must find the mutex held.
// flags: -fexceptions
// exit: 0
// leak: leak_in_read_cleanup 20000
// leak: leak_in_wait_cleanup 21000
#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "tests/cases/await.h"

NOINLINE void leak_in_read_cleanup(void)
{
    void *p = malloc(20000);
    CHECK(p);
    sink = p;
}

NOINLINE void leak_in_wait_cleanup(void)
{
    void *p = malloc(21000);
    CHECK(p);
    sink = p;
}

static pthread_mutex_t lock = PTHREAD_ERRORCHECK_MUTEX_INITIALIZER_NP;
static pthread_cond_t never = PTHREAD_COND_INITIALIZER;
static int fds[2], cleanups;
static _Atomic pid_t readers_tid;

static void read_cleanup(void *arg)
{
    (void)arg;
    leak_in_read_cleanup();
    cleanups++;
}

static void wait_cleanup(void *arg)
{
    leak_in_wait_cleanup();
    CHECK(pthread_mutex_unlock(arg) == 0);
    cleanups++;
}

static void *reader(void *arg)
{
    char byte;
    pthread_cleanup_push(read_cleanup, NULL);
    readers_tid = own_tid();
    CHECK(read(fds[0], &byte, 1) == 1);
    pthread_cleanup_pop(0);
    return arg;
}

static void *waiter(void *arg)
{
    CHECK(pthread_mutex_lock(&lock) == 0);
    pthread_cleanup_push(wait_cleanup, &lock);
    for (;;)
        pthread_cond_wait(&never, &lock);
    pthread_cleanup_pop(0);
    return arg;
}

int main(void)
{
    CHECK(pipe(fds) == 0);
    for (int i = 0; i < 2; i++) {
        pthread_t thread = start(i ? waiter : reader, NULL);
        AWAIT(i ? WAITERS(never) : readers_tid && sleeps(readers_tid));
        CHECK(pthread_cancel(thread) == 0 && join(thread) == PTHREAD_CANCELED);
    }
    CHECK(cleanups == 2 && pthread_mutex_trylock(&lock) == 0);
    SAY("both cleanups ran");
    return 0;
}
