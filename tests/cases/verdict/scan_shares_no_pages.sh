#!/bin/bash
# about: A server and its forked worker share 64 MB. A snapshot reads them, and gives neither a copy.
. "${0%/*}/../case.sh"
compile server <<'C'
#include <string.h>
#include "tests/cases/case.h"
static void *volatile table;
int main(void)
{
    table = memset(malloc(64 << 20), 1, 64 << 20);
    if (fork() == 0)
        CHECK(fclose(fopen("ready", "w")) == 0);
    while (access("stop", F_OK) && access("server", F_OK) == 0)
        usleep(20000);
}
C
LIBTRACE_QUIET=1 LD_PRELOAD=$library ./server &
await ready
"$libtrace" snapshot $! --leaks all -o t.pftrace 2>err
private_kb=$(awk '/^Private_Dirty/ { print $2 }' /proc/$!/smaps_rollup)
touch stop
wait
expect "$(report '.processes[].heap.unreachable_bytes')" '0 0'
((private_kb < 32000)) || fail "the server has $private_kb kB of its own"
