// about: Forks 20 times while other threads allocate and lock; each child allocates from a call site never seen before.
// exit: 0
// leak: child_leak 200000
// leak: leak_after_forks 25000
// except: aarch64: qemu-user ignores MADV_WIPEONFORK, so the child's handler can meet a latch that stays held.
#include <errno.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/cases/case.h"

NOINLINE void child_leak(void)
{
    void *p = malloc(10000);
    CHECK(p);
    sink = p;
}

NOINLINE void leak_after_forks(void)
{
    void *p = malloc(25000);
    CHECK(p);
    sink = p;
}

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static atomic_int done;

static void before(void)
{
    CHECK(pthread_mutex_lock(&lock) == 0);
    churn(2);
}
static void after(void)
{
    churn(2);
    CHECK(pthread_mutex_unlock(&lock) == 0);
}

static void *busy(void *arg)
{
    while (!done) {
        churn(50);
        pthread_mutex_lock(&lock);
        pthread_mutex_unlock(&lock);
        sched_yield();
    }
    return arg;
}

int main(void)
{
    CHECK(pthread_atfork(before, after, after) == 0);
    pthread_t a = start(busy, NULL), b = start(busy, NULL);
    for (int i = 0; i < 20; i++) {
        pid_t pid = fork();
        if (pid == 0) {
            child_leak();
            _exit(7);
        }
        reap(pid, 7);
    }
    done = 1;
    join(a);
    join(b);
    leak_after_forks();
    SAY("20 children finished");
    return 0;
}
