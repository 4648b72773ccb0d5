#!/bin/bash
# about: After `libtrace run ... &`, the shell's $! is the pid at hand. A snapshot of it shows the traced program.
. "${0%/*}/../case.sh"
compile server <<'C'
#include <poll.h>
#include "tests/cases/case.h"
NOINLINE void load_certificate(void) { sink = calloc(1, 70000), sink = NULL; }
int main(void)
{
    dprintf(1, "%d\n", getpid());
    load_certificate();
    churn(100);
    CHECK(fclose(fopen("ready", "w")) == 0);
    for (int i = 0; i < 12000 && access("stop", F_OK); i++)
        poll(NULL, 0, 10);
}
C
"$libtrace" run --quiet -o end.pftrace ./server >out &
await ready
"$libtrace" snapshot $! -o t.pftrace 2>err
status=$?
touch stop
wait $! || fail "the server was disturbed: $(cat out)"
((status == 0)) || fail "the snapshot failed: $(tail -1 err)"
expect "$(report '.processes[] | .name, .pid, .end')" "server $(cat out) running"
expect "$(report '.top.leaked[0] | .function, .leaked_bytes')" 'load_certificate 70000'
