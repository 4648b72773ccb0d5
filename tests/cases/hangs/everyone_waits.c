// about: A pipeline hangs after bad input. Where is it stuck?
// slow: it waits to be killed, and the scripts beside it cover its kind.
// kill: 2
// exit: signal 9
// finding: deadlock queue_job run_pipeline
// truth: write_results leaves at the first error without draining the queue. queue_job waits for room for ever, and run_pipeline joins it.
#include "tests/cases/case.h"

pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
pthread_cond_t has_room = PTHREAD_COND_INITIALIZER, has_job = PTHREAD_COND_INITIALIZER;
int queued;

NOINLINE void queue_job(void)
{
    pthread_mutex_lock(&lock);
    while (queued == 4)
        pthread_cond_wait(&has_room, &lock);
    queued++;
    pthread_cond_signal(&has_job);
    pthread_mutex_unlock(&lock);
}

NOINLINE void *read_jobs(UNUSED void *arg)
{
    for (int i = 0; i < 100; i++)
        queue_job();
    return NULL;
}

NOINLINE void write_results(void)
{
    for (int job = 0; job < 100; job++) {
        pthread_mutex_lock(&lock);
        while (!queued)
            pthread_cond_wait(&has_job, &lock);
        queued--;
        pthread_cond_signal(&has_room);
        pthread_mutex_unlock(&lock);
        if (job == 10)
            return; /* a corrupt block */
    }
}

NOINLINE void run_pipeline(void)
{
    pthread_t reader = start(read_jobs, NULL);
    write_results();
    join(reader);
    SAY("done");
}

int main(void)
{
    run_pipeline();
}
