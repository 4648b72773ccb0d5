#!/bin/bash
# about: Beside 500 idle threads on small stacks, no worker outlives the last exit handler for long.
# note: How long is counted in the exiting thread's system calls, which a busy machine does not change.
# needs: strace
. "${0%/*}/../case.sh"
compile server <<'C'
#include <fcntl.h>
#include <signal.h>
#include "tests/cases/case.h"
#include "unwind/raw_syscall.h"
enum { IDLE = 500 };
static _Atomic int started, worker;
static void tear_down(void) { access("torn down", F_OK); }
static void *idle(void *unused) { for (started++;;) pause(); }
static void *compute(void *unused) { for (worker = syscall(SYS_gettid);;) continue; }
/* No signal reaches this one, so only its hook can stop it. */
static void *doze(void *unused)
{
    raw_syscall(SYS_rt_sigprocmask, SIG_BLOCK, (long)&(long){-1}, 0, sizeof(long), 0, 0);
    for (started++; raw_syscall(SYS_faccessat, AT_FDCWD, (long)"t.pftrace", F_OK, 0, 0, 0);)
        usleep(10);
    return (void *)raw_syscall(SYS_exit_group, 1, 0, 0, 0, 0, 0);
}
int main(void)
{
    pthread_attr_t small;
    pthread_t thread;
    atexit(tear_down);
    CHECK(pthread_attr_init(&small) == 0 && pthread_attr_setstacksize(&small, 128 << 10) == 0);
    CHECK(pthread_create(&thread, &small, compute, NULL) == 0);
    start(doze, NULL);
    for (int i = 0; i < IDLE; i++)
        CHECK(pthread_create(&thread, &small, idle, NULL) == 0);
    while (started <= IDLE || !worker)
        usleep(1000);
    dprintf(1, "%d\n", worker);
}
C
worker=$(strace -o calls -E LD_PRELOAD="$library" -E LIBTRACE_OUTPUT=t.pftrace -E LIBTRACE_QUIET=1 ./server)
expect "status $?" 'status 0'
grep -q "^tgkill(.*, $worker, " calls || fail "the worker was not stopped"
between=$(sed -n "/torn down/,/^tgkill(.*, $worker, /p" calls | wc -l)
((between < 100)) || fail "the worker ran on for $between system calls"
