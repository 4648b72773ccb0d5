// about: Uses both the current and the GLIBC_2.2.5 condition-variable interfaces, whose objects differ, plus monotonic timeouts.
// exit: 0
// leak: leak_after_waits 20000
#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include "tests/cases/case.h"

NOINLINE void leak_after_waits(void)
{
    void *p = malloc(20000);
    CHECK(p);
    sink = p;
}

#ifdef __x86_64__
int old_init(pthread_cond_t *, const pthread_condattr_t *);
int old_wait(pthread_cond_t *, pthread_mutex_t *);
int old_signal(pthread_cond_t *);
int old_destroy(pthread_cond_t *);
__asm__(".symver old_init, pthread_cond_init@GLIBC_2.2.5");
__asm__(".symver old_wait, pthread_cond_wait@GLIBC_2.2.5");
__asm__(".symver old_signal, pthread_cond_signal@GLIBC_2.2.5");
__asm__(".symver old_destroy, pthread_cond_destroy@GLIBC_2.2.5");
#else
#define old_init pthread_cond_init
#define old_wait pthread_cond_wait
#define old_signal pthread_cond_signal
#define old_destroy pthread_cond_destroy
#endif
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t current, old;
static int ready;

static void *wake(void *cond)
{
    pthread_mutex_lock(&lock);
    ready = 1;
    CHECK((cond == &old ? old_signal(cond) : pthread_cond_signal(cond)) == 0);
    pthread_mutex_unlock(&lock);
    return NULL;
}

#if !__GLIBC_PREREQ(2, 30)
#define pthread_cond_clockwait(condition, mutex, clock, deadline) \
    pthread_cond_timedwait(condition, mutex, deadline)
#endif

int main(void)
{
    pthread_condattr_t attr;
    CHECK(pthread_condattr_init(&attr) == 0 &&
          pthread_condattr_setclock(&attr, CLOCK_MONOTONIC) == 0);
    CHECK(pthread_cond_init(&current, &attr) == 0 && old_init(&old, NULL) == 0);
    pthread_mutex_lock(&lock);
    for (int i = 0; i < 2; i++) {
        struct timespec now, deadline;
        clock_gettime(CLOCK_MONOTONIC, &deadline);
        deadline.tv_nsec += 20000000;
        deadline.tv_sec += deadline.tv_nsec / 1000000000;
        deadline.tv_nsec %= 1000000000;
        int result;
        do
            result = i ? pthread_cond_clockwait(&current, &lock, CLOCK_MONOTONIC, &deadline)
                       : pthread_cond_timedwait(&current, &lock, &deadline);
        while (result == 0);
        clock_gettime(CLOCK_MONOTONIC, &now);
        CHECK(result == ETIMEDOUT);
        CHECK(now.tv_sec > deadline.tv_sec ||
              (now.tv_sec == deadline.tv_sec && now.tv_nsec >= deadline.tv_nsec));
        ready = 0;
        pthread_t thread = start(wake, i ? &old : &current);
        while (!ready)
            CHECK((i ? old_wait(&old, &lock) : pthread_cond_wait(&current, &lock)) == 0);
        join(thread);
    }
    CHECK(old_destroy(&old) == 0 && pthread_cond_destroy(&current) == 0);
    leak_after_waits();
    SAY("both versions work");
    return 0;
}
