#!/bin/bash
# about: While the root waits for its trace, none of its threads runs, even one that calls no hook.
. "${0%/*}/../case.sh"
compile app <<'C'
#include <signal.h>
#include <time.h>
#include "tests/cases/case.h"
static volatile int started;
static void spin(union sigval unused) { for (started++;;); }
int main(void)
{
    for (int i = 0; i < 3; i++) { /* libc makes these threads by itself */
        timer_t timer;
        struct sigevent event = {.sigev_notify = SIGEV_THREAD, .sigev_notify_function = spin};
        CHECK(timer_create(CLOCK_MONOTONIC, &event, &timer) == 0);
        CHECK(timer_settime(timer, 0, &(struct itimerspec){.it_value = {0, 1}}, NULL) == 0);
        while (started <= i)
            usleep(1000);
    }
    CHECK(fclose(fopen("ready", "w")) == 0);
    while (access("go", F_OK))
        usleep(1000);
    return 7;
}
C
# The watcher cannot finish until this pipe is read.
mkfifo t.pftrace
LIBTRACE_QUIET=1 LIBTRACE_OUTPUT=t.pftrace LD_PRELOAD=$library ./app &
await ready
touch go
all_asleep() { ! grep -qv ') S ' /proc/$!/task/*/stat; }
eventually all_asleep
[ -e /proc/$!/task ] || fail "its threads ran until it gave up waiting"
cat t.pftrace >/dev/null
wait $!
expect $? 7
