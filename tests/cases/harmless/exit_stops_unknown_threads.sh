#!/bin/bash
# about: While the root waits for its trace, none of its threads runs, even one that calls no hook.
# note: On a busy machine the signal can take a while to reach them all, so most runs must do.
. "${0%/*}/../case.sh"
compile app <<'C'
#include <fcntl.h>
#include <signal.h>
#include <time.h>
#include "tests/cases/case.h"
#include "unwind/raw_syscall.h"
static volatile int started;
static void spin(union sigval unused)
{
    for (started++; raw_syscall(SYS_faccessat, AT_FDCWD, (long)"t.pftrace", F_OK, 0, 0, 0) != 0;)
        continue;
    raw_syscall(SYS_exit_group, 1, 0, 0, 0, 0, 0);
}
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
    return 7;
}
C
for _ in {1..10}; do
    rm -f t.pftrace
    LIBTRACE_QUIET=1 LIBTRACE_OUTPUT=t.pftrace LD_PRELOAD=$library ./app
    (($? == 7)) && stopped=$((${stopped:-0} + 1))
    eventually no_recording_is_left
done
((${stopped:-0} >= 5)) || fail "its threads lived to see the trace"
