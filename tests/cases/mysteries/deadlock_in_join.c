// about: This logger hangs when it shuts down.
// kill: 0
// exit: signal 9
// finding: deadlock stop_flusher flush_log
// truth: stop_flusher joins the thread while it holds the lock that the thread needs to finish.
#include "tests/cases/case.h"

pthread_mutex_t log_lock = PTHREAD_MUTEX_INITIALIZER;
pthread_barrier_t stopping;

NOINLINE void *flush_log(void *unused)
{
    pthread_barrier_wait(&stopping);
    CHECK(pthread_mutex_lock(&log_lock) == 0);
    CHECK(pthread_mutex_unlock(&log_lock) == 0);
    return unused;
}

NOINLINE void stop_flusher(pthread_t flusher)
{
    CHECK(pthread_mutex_lock(&log_lock) == 0);
    pthread_barrier_wait(&stopping);
    join(flusher);
    CHECK(pthread_mutex_unlock(&log_lock) == 0);
}

int main(void)
{
    pthread_barrier_init(&stopping, NULL, 2);
    stop_flusher(start(flush_log, NULL));
}
