#!/bin/bash
# about: The root exits just after popen, while the watcher is idle. Its child is in the trace all the same.
. "${0%/*}/../case.sh"
compile app <<'C'
#include "tests/cases/case.h"
int main(void) { getchar(); return !popen("cat /etc/passwd >/dev/null; : >ended", "w"); }
C
for run in {1..20}; do
    rm -f ended t.pftrace
    eventually watcher_is_idle | LIBTRACE_QUIET=1 LIBTRACE_OUTPUT=t.pftrace LD_PRELOAD=$library ./app
    await ended
    eventually no_recording_is_left
    expect "run $run: $(report '[.files[].path] | index("/etc/passwd") != null')" '*: true'
done
