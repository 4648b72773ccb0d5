// about: Recursive, error-checking, robust and process-shared mutexes return their exact codes, which a try-first wrapper can change.
// exit: 0
// leak: leak_holding_recovered_lock 20000
// except: aarch64: qemu-user has no robust futexes.
#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/cases/await.h"

NOINLINE void leak_holding_recovered_lock(void)
{
    void *p = malloc(20000);
    CHECK(p);
    sink = p;
}

static void make(pthread_mutex_t *mutex, int type, int robust, int shared)
{
    pthread_mutexattr_t attr;
    CHECK(pthread_mutexattr_init(&attr) == 0 && pthread_mutexattr_settype(&attr, type) == 0);
    CHECK(pthread_mutexattr_setrobust(&attr, robust) == 0 &&
          pthread_mutexattr_setpshared(&attr, shared) == 0);
    CHECK(pthread_mutex_init(mutex, &attr) == 0);
}

static void *lock_and_die(void *mutex)
{
    CHECK(pthread_mutex_lock(mutex) == 0);
    return NULL;
}

int main(void)
{
    static pthread_mutex_t recursive, checked, robust;
    make(&recursive, PTHREAD_MUTEX_RECURSIVE, PTHREAD_MUTEX_STALLED, PTHREAD_PROCESS_PRIVATE);
    CHECK(pthread_mutex_lock(&recursive) == 0 && pthread_mutex_lock(&recursive) == 0);
    CHECK(pthread_mutex_unlock(&recursive) == 0 && pthread_mutex_unlock(&recursive) == 0);
    CHECK(pthread_mutex_unlock(&recursive) == EPERM);

    make(&checked, PTHREAD_MUTEX_ERRORCHECK, PTHREAD_MUTEX_STALLED, PTHREAD_PROCESS_PRIVATE);
    CHECK(pthread_mutex_lock(&checked) == 0 && pthread_mutex_lock(&checked) == EDEADLK);
    CHECK(pthread_mutex_trylock(&checked) == EBUSY && pthread_mutex_unlock(&checked) == 0);

    make(&robust, PTHREAD_MUTEX_NORMAL, PTHREAD_MUTEX_ROBUST, PTHREAD_PROCESS_PRIVATE);
    join(start(lock_and_die, &robust));
    CHECK(pthread_mutex_lock(&robust) == EOWNERDEAD);
    CHECK(pthread_mutex_unlock(&robust) == 0);
    /* Released without being made consistent: every later attempt fails. */
    CHECK(pthread_mutex_lock(&robust) == ENOTRECOVERABLE);
    CHECK(pthread_mutex_lock(&robust) == ENOTRECOVERABLE);

    pthread_mutex_t *shared = mmap(NULL, sizeof(pthread_mutex_t), PROT_READ | PROT_WRITE,
                                   MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    int held[2];
    char byte;
    CHECK(shared != MAP_FAILED && pipe(held) == 0);
    make(shared, PTHREAD_MUTEX_NORMAL, PTHREAD_MUTEX_ROBUST, PTHREAD_PROCESS_SHARED);
    pid_t pid = fork();
    if (pid == 0) {
        CHECK(pthread_mutex_lock(shared) == 0 && write(held[1], "x", 1) == 1);
        AWAIT(waiters_in(shared, sizeof(pthread_mutex_t)));
        _exit(0);
    }
    CHECK(read(held[0], &byte, 1) == 1);
    CHECK(pthread_mutex_lock(shared) == EOWNERDEAD && pthread_mutex_consistent(shared) == 0);
    leak_holding_recovered_lock();
    CHECK(pthread_mutex_unlock(shared) == 0);
    reap(pid, 0);
    SAY("all codes exact");
    return 0;
}
