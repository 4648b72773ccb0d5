#!/bin/bash
# about: main has called pthread_exit, and a worker goes on. The process can still be measured.
. "${0%/*}/../case.sh"
compile app <<'C'
#include <string.h>
#include "tests/cases/case.h"
static void *work(void *main_thread)
{
    join((pthread_t)main_thread);
    memset(sink = malloc(50 << 20), 1, 50 << 20);
    CHECK(fclose(fopen("ready", "w")) == 0);
    for (int i = 0; i < 1200 && access("stop", F_OK); i++)
        usleep(100000);
    exit(0);
}
int main(void) { start(work, (void *)pthread_self()), pthread_exit(NULL); }
C
LIBTRACE_QUIET=1 LD_PRELOAD=$library ./app &
app=$!
trap 'touch stop; wait; cd /; rm -rf "$work"' EXIT
await ready
is_measured() {
    "$libtrace" snapshot $app -o t.pftrace 2>err || fail "$(cat err)"
    [ "$(report '.processes[0].peak_rss_bytes > 50e6')" = true ]
}
eventually is_measured
