#!/bin/bash
# Threads that reach no hook are in the trace with their times. One that computes gets its samples.
# A deadlock from before is not found, and the summary says so.
# except: oldest: it has no CPU samples
. "${0%/*}/../attaching.sh"
compile server <<'C'
#include "tests/cases/serving.h"
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static volatile unsigned long turns;
NOINLINE void *crunch(void *unused)
{
    for (pthread_setname_np(pthread_self(), "cruncher");;)
        turns++;
}
static void *hang(void *unused)
{
    pthread_setname_np(pthread_self(), "hung");
    pthread_mutex_lock(&lock), pthread_mutex_lock(&lock);
    return unused;
}
static long cpu_ms(void) { return clock() / (CLOCKS_PER_SEC / 1000); }
int main(void)
{
    start(crunch, NULL), start(hang, NULL);
    AWAIT(cpu_ms() > 300);
    for (be_ready(); serving();)
        for (long until = cpu_ms() + 10; cpu_ms() < until;)
            poll(NULL, 0, 5);
}
C
serve ./server
record 20
expect "$(cat err)" '*2 threads of server made no call that could be seen*'
expect "$("$libtrace" report t.pftrace)" 'No findings, but hangs were not checked in 2 threads of server*'
expect "$(sql "select name from thread where name in ('cruncher', 'hung') order by 1")" 'cruncher;hung'
expect "$(report '.processes[0] | .time.running_ns > 1.5e8, .cpu_ns < 2 * .duration_ns')" 'true true'
record 30 --cpu
expect "$(report '.top.cpu[0].function')" crunch
expect "$(cat /proc/$server/timers)" ''
stop_serving
