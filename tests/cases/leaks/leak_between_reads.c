// about: A service that is idle in read() between requests, and so uses little CPU, leaks on each one for 2 s.
// truth: remember_request loses 20000 B for each of 200 requests, at an even pace.
// exit: 0
// finding: growth remember_request
#include <stdint.h>
#include <string.h>
#include <sys/timerfd.h>

#include "tests/cases/case.h"

NOINLINE void remember_request(void)
{
    CHECK(sink = malloc(20000));
    memset(sink, 1, 20000);
}

int main(void)
{
    int requests = timerfd_create(CLOCK_MONOTONIC, 0);
    struct timespec pace = {0, 10000000};
    CHECK(timerfd_settime(requests, 0, &(struct itimerspec){pace, pace}, NULL) == 0);
    for (int i = 0; i < 200; i++) {
        uint64_t due;
        CHECK(read(requests, &due, sizeof due) == sizeof due);
        remember_request();
    }
    SAY("done");
    return 0;
}
