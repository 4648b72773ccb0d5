// about: A runtime's thread reads a timer all through a job, and is joined at its end, as in Haskell.
// exit: 0
// report: .critical_path.parts[0].kind => computing
// truth: The join waits only for the next tick, since main has set a flag just before.
#include <stdint.h>
#include <sys/timerfd.h>

#include "tests/cases/compute.h"

static _Atomic int stopping;

NOINLINE void *keep_time(UNUSED void *arg)
{
    int timer = timerfd_create(CLOCK_MONOTONIC, 0);
    struct timespec tick = {0, 50000000};
    CHECK(timerfd_settime(timer, 0, &(struct itimerspec){tick, tick}, NULL) == 0);
    for (uint64_t ticks; !stopping;)
        CHECK(read(timer, &ticks, sizeof ticks) == sizeof ticks);
    return NULL;
}

int main(void)
{
    pthread_t ticker = start(keep_time, NULL);
    COMPUTE(400);
    stopping = 1;
    join(ticker);
}
