#!/bin/bash
# about: While the root waits for its trace, none of its threads runs, even one that calls no hook.
# note: The watcher is stopped, so the root goes on waiting however long the signal takes to reach them.
. "${0%/*}/../case.sh"
compile app <<'C'
#include <dlfcn.h>
#include <signal.h>
#include <time.h>
#include "tests/cases/case.h"
static volatile int started;
static void spin(union sigval unused)
{
    for (started++;;)
        continue;
}
static void *spin_too(void *unused) { return spin((union sigval){0}), unused; }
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
    __typeof__(&pthread_create) past_the_hook = dlsym(dlopen("libpthread.so.0", RTLD_NOW), "pthread_create");
    for (int i = 0; i < 3; i++)
        CHECK(past_the_hook(&(pthread_t){0}, NULL, spin_too, NULL) == 0);
    while (started < 6)
        usleep(1000);
    SAY("ready");
    return getchar() == EOF ? 7 : 1;
}
C
mkfifo input
LIBTRACE_QUIET=1 LIBTRACE_OUTPUT=t.pftrace LD_PRELOAD=$library ./app <input >out &
app=$!
exec 3>input
eventually grep -q ready out
eventually watcher_is_idle
watcher=$(watcher_pid) && kill -STOP "$watcher" || exit
trap 'kill -CONT "$watcher" 2>/dev/null; cd /; rm -rf "$work"' EXIT
exec 3>&-

# The main thread, the one that waits for the timers, and the six that spin.
all_sleep() {
    local states
    states=$(cut -d' ' -f3 /proc/$app/task/*/stat 2>/dev/null | paste -sd '')
    ((${#states} == 8)) || fail "its threads ran until the root gave up waiting"
    [ "$states" = SSSSSSSS ]
}
eventually all_sleep
kill -CONT "$watcher"
wait $app
expect "$? $(ls t.pftrace)" '7 t.pftrace'
eventually no_recording_is_left
