#!/bin/bash
# about: The root exits with more live children than the watcher may have descriptors.
. "${0%/*}/../case.sh"
compile app <<'C'
#include "tests/cases/case.h"
int main(void)
{
    int started[2];
    char byte;
    CHECK(pipe(started) == 0);
    for (int i = 0; i < 100; i++)
        if (!fork()) {
            CHECK(write(started[1], "x", 1) == 1);
            while (access("stop", F_OK))
                usleep(50000);
            _exit(0);
        }
    for (int i = 0; i < 100; i++)
        CHECK(read(started[0], &byte, 1) == 1);
}
C
prlimit --nofile=48 env LIBTRACE_OUTPUT=t.pftrace LD_PRELOAD="$library" ./app >out 2>err
running=$(report '[.processes[] | select(.end == "running")] | length')
touch stop
eventually no_recording_is_left
expect "$running $(report '[.processes[] | select(.end == "exit")] | length')" '100 101'
