#!/bin/bash
# about: A sandbox forbids the signal that would stop the other threads. The trace comes after the exit.
. "${0%/*}/../case.sh"
compile app <<'C'
#include "tests/cases/sandbox.h"
static volatile int started;
static void *print_forever(void *file) { for (started = 1;;) fputs("line\n", file); }
int main(void)
{
    start(print_forever, fopen("/dev/null", "w"));
    while (!started)
        usleep(1000);
    CONFINE(KILL(SYS_kill), KILL(SYS_rt_sigaction), RETURN(SECCOMP_RET_ALLOW));
    return 7;
}
C
LIBTRACE_QUIET=1 LIBTRACE_OUTPUT=t.pftrace LD_PRELOAD=$library ./app
expect $? 7
eventually no_recording_is_left
expect "$(report '.processes[0] | .end, .threads')" 'exit 2'
