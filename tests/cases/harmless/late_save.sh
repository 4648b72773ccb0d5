#!/bin/bash
# about: A child that first shows itself after the root's trace is written asks for a copy of it.
. "${0%/*}/../case.sh"
compile app <<'C'
#include <sys/syscall.h>
#include "preload/libtrace.h"
#include "tests/cases/case.h"
#include "unwind/raw_syscall.h"
int main(void)
{
    long root = getpid();
    if (raw_syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0, 0) != 0)
        return 0;
    while (raw_syscall(SYS_getppid, 0, 0, 0, 0, 0, 0) == root)
        raw_syscall(SYS_sched_yield, 0, 0, 0, 0, 0, 0);
    printf("%d\n", libtrace_save(LIBTRACE_SUMMARY, "late.txt"));
}
C
expect "$(LIBTRACE_QUIET=1 LIBTRACE_OUTPUT=t.pftrace LD_PRELOAD=$library ./app)" 0
expect "$(cat late.txt)" 'libtrace: *'
has_both() { [ "$(report '.processes | length')" = 2 ]; }
eventually has_both
eventually no_recording_is_left
