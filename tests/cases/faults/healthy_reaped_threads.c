// about: A server starts a thread for each session, and gives each back in one way or another.
// exit: 0
// finding: none
// truth: They are created detached, detached by either side before or after their end, or joined.
#include <semaphore.h>
#include <threads.h>

#include "tests/cases/case.h"

sem_t ended;

static void *run_session(void *detaches)
{
    CHECK(!detaches || pthread_detach(pthread_self()) == 0);
    sem_post(&ended);
    return NULL;
}

static int run_c11_session(UNUSED void *unused)
{
    return sem_post(&ended);
}

int main(void)
{
    enum { ROUNDS = 30, THREADS_IN_ROUND = 6 };
    pthread_attr_t detached;
    pthread_attr_init(&detached);
    pthread_attr_setdetachstate(&detached, PTHREAD_CREATE_DETACHED);
    sem_init(&ended, 0, 0);
    for (int round = 0; round < ROUNDS; round++) {
        pthread_t thread;
        thrd_t c11_thread;
        CHECK(pthread_create(&thread, &detached, run_session, NULL) == 0);
        start(run_session, &ended);
        CHECK(pthread_detach(start(run_session, NULL)) == 0);
        CHECK(thrd_create(&c11_thread, run_c11_session, NULL) == thrd_success);
        pthread_t late = start(run_session, NULL), tried = start(run_session, NULL);
        for (int i = 0; i < THREADS_IN_ROUND; i++)
            sem_wait(&ended);
        do
            usleep(10000);
        while (pthread_tryjoin_np(tried, NULL) != 0);
        CHECK(pthread_detach(late) == 0 && thrd_detach(c11_thread) == thrd_success);
    }
}
