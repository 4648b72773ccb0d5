// about: An event loop is kept off its core for a long while by others. That is no stall of its own.
// exit: 0
// finding: none
#include <poll.h>
#include <sched.h>

#include "tests/cases/compute.h"

enum { HOGS = 30 };

static pthread_barrier_t together;

static void *hog(UNUSED void *unused)
{
    pthread_barrier_wait(&together);
    COMPUTE(25);
    return NULL;
}

int main(void)
{
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET(sched_getcpu(), &one);
    CHECK(sched_setaffinity(0, sizeof one, &one) == 0);
    CHECK(pthread_barrier_init(&together, NULL, HOGS + 1) == 0);
    for (int i = 0; i < HOGS; i++)
        pthread_detach(start(hog, NULL));
    for (int turn = 0; turn < 100; turn++) {
        CHECK(poll(NULL, 0, 1) == 0);
        if (turn == 50) {
            pthread_barrier_wait(&together);
            COMPUTE(20);
        }
    }
}
