// about: A batch command hands its work to a thread, piece by piece, and keeps every result.
// exit: 0
// finding: none
// decoys: both threads wait hundreds of times, but only for each other.
#include <semaphore.h>
#include <string.h>

#include "tests/cases/case.h"

enum { PIECES = 2000, RESULT_BYTES = 10000 };

void *results[PIECES];
sem_t wanted, done;

static void *work(UNUSED void *unused)
{
    for (int i = 0; i < PIECES; i++) {
        CHECK(sem_wait(&wanted) == 0 && (results[i] = malloc(RESULT_BYTES)));
        memset(results[i], 1, RESULT_BYTES);
        CHECK(sem_post(&done) == 0);
    }
    return NULL;
}

int main(void)
{
    CHECK(sem_init(&wanted, 0, 0) == 0 && sem_init(&done, 0, 0) == 0);
    pthread_t worker = start(work, NULL);
    for (int i = 0; i < PIECES; i++)
        CHECK(sem_post(&wanted) == 0 && sem_wait(&done) == 0);
    join(worker);
}
